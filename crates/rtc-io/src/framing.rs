//! Datagrams in a stream of bytes, each after its length in two bytes (RFC 4571).

/// Holds at most one unfinished datagram, of under 64 KiB, and the last push.
#[derive(Debug, Default)]
pub struct Deframer {
    bytes: Vec<u8>,
    taken: usize,
}

impl Deframer {
    /// Call [`Self::pop`] until it is empty afterwards.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn pop(&mut self) -> Option<&[u8]> {
        let (length, rest) = self.bytes[self.taken..].split_first_chunk()?;
        let datagram = rest.get(..usize::from(u16::from_be_bytes(*length)))?;
        self.taken += length.len() + datagram.len();
        Some(datagram)
    }
}

/// Leaves out a datagram that is too long to frame.
pub(crate) fn frame(datagram: &[u8], out: &mut Vec<u8>) {
    if let Ok(length) = u16::try_from(datagram.len()) {
        out.extend_from_slice(&length.to_be_bytes());
        out.extend_from_slice(datagram);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn datagrams_come_out_as_they_went_in_wherever_the_stream_is_cut() {
        let sent = [3, 0, 1, 256, 700, 2].map(|length| vec![length as u8; length]);
        let mut stream = Vec::new();
        sent.iter().for_each(|datagram| frame(datagram, &mut stream));
        for size in 1..=stream.len() {
            let (mut deframer, mut received) = (Deframer::default(), Vec::new());
            for piece in stream.chunks(size) {
                deframer.push(piece);
                assert!(deframer.bytes.len() <= 702 + size);
                while let Some(datagram) = deframer.pop() {
                    received.push(datagram.to_vec());
                }
            }
            assert_eq!(received, sent);
        }
    }
}
