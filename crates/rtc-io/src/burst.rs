//! Datagrams on their way out, laid end to end so that many leave in one system call.

use std::net::SocketAddr;

use str0m::net::Transmit;

/// What Linux takes in one call with segmentation offload.
const MAX_RUN_DATAGRAMS: usize = 64;
const MAX_RUN_BYTES: usize = 65_000;

/// A reusable buffer of datagrams. It allocates only to grow past its largest use so far.
#[derive(Debug, Default)]
pub struct Burst {
    bytes: Vec<u8>,
    used: usize,
    spans: Vec<Span>,
}

#[derive(Debug)]
struct Span {
    source: SocketAddr,
    destination: SocketAddr,
    start: usize,
    length: usize,
    segment: usize,
}

/// Datagrams between two addresses. Each has `segment` bytes, but the last may be shorter.
#[derive(Debug, Clone, Copy)]
pub struct Run<'a> {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub contents: &'a [u8],
    pub segment: usize,
}

impl<'a> Run<'a> {
    pub fn datagrams(&self) -> std::slice::Chunks<'a, u8> {
        self.contents.chunks(self.segment)
    }
}

impl Burst {
    /// Adds a datagram, and returns its bytes. They hold older datagrams: write every one.
    pub fn push(
        &mut self,
        source: SocketAddr,
        destination: SocketAddr,
        length: usize,
    ) -> &mut [u8] {
        let start = self.used;
        self.used += length;
        if self.bytes.len() < self.used {
            self.bytes.resize(self.used, 0);
        }
        match self.spans.last_mut() {
            _ if length == 0 => {}
            Some(span)
                if (span.source, span.destination) == (source, destination)
                    && length <= span.segment
                    && span.length.is_multiple_of(span.segment)
                    && span.length < span.segment * MAX_RUN_DATAGRAMS
                    && span.length + length <= MAX_RUN_BYTES =>
            {
                span.length += length;
            }
            _ => self.spans.push(Span { source, destination, start, length, segment: length }),
        }
        &mut self.bytes[start..self.used]
    }

    pub fn push_transmit(&mut self, transmit: &Transmit) {
        let contents = &transmit.contents[..];
        self.push(transmit.source, transmit.destination, contents.len()).copy_from_slice(contents);
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.spans.iter().map(|&Span { source, destination, start, length, segment }| Run {
            source,
            destination,
            contents: &self.bytes[start..start + length],
            segment,
        })
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        self.used
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn clear(&mut self) {
        self.used = 0;
        self.spans.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_a_shorter_or_longer_datagram_another_address_or_the_kernels_limit() {
        let address = |port| SocketAddr::from(([192, 0, 2, 1], port));
        let mut sent = vec![(1, 5), (1, 9), (1, 9), (1, 4), (1, 4), (2, 4)];
        sent.extend([(3, 10); 65]);
        sent.extend([(4, 1200); 55]);
        let mut burst = Burst::default();
        for _ in 0..2 {
            burst.clear();
            for (index, &(port, length)) in (0..).zip(&sent) {
                burst.push(address(9), address(port), length).fill(index);
            }
            let counts: Vec<_> = burst.runs().map(|run| run.datagrams().count()).collect();
            assert_eq!(counts, [1, 3, 1, 1, 64, 1, 54, 1]);
            let expected = (0..).zip(&sent).map(|(index, &(_, length))| vec![index; length]);
            assert!(burst.runs().flat_map(|run| run.datagrams()).eq(expected));
        }
    }
}
