//! The time at which a frame was published, carried inside it, so that it passes through any server.

use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;

/// Stands where an unregistered SEI message has its UUID (H.264 §D.1.7).
const NAME: &[u8; 16] = b"deskside-load:at";
/// Microseconds, in hexadecimal: text has no zero bytes that would need escaping.
const DIGITS: usize = 16;
/// A stamp follows the parameter sets, however a server packs them.
const FIRST_PACKETS: usize = 3;
const FIRST_BYTES: usize = 256;

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// An SEI unit, with its start code, that says "now". Decoders pass over it.
pub fn now() -> Bytes {
    let header = [0, 0, 1, 6, 5, (NAME.len() + DIGITS) as u8];
    let time = format!("{:0DIGITS$x}", since_epoch().as_micros());
    [&header[..], NAME, time.as_bytes(), &[0x80]].concat().into()
}

/// How long a stamped frame took to arrive.
pub fn delay(payloads: &[Bytes], arrived: Instant) -> Option<Duration> {
    let sent = payloads.iter().take(FIRST_PACKETS).find_map(|payload| {
        let mut places = payload.windows(NAME.len() + DIGITS).take(FIRST_BYTES);
        let digits = places.find_map(|place| place.strip_prefix(NAME))?;
        u64::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    })?;
    Some(since_epoch().saturating_sub(arrived.elapsed() + Duration::from_micros(sent)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_found_alone_or_packed_with_other_units() {
        let unit = now().slice(3..);
        let packed: Bytes = [&[24, 0, 2, 0x67, 0x42, 0, 36][..], &unit].concat().into();
        let slice = Bytes::from_static(&[0x41; 900]);
        assert!(delay(&[unit, slice.clone()], Instant::now()).is_some());
        assert!(delay(&[packed], Instant::now()).is_some());
        assert_eq!(delay(&[slice], Instant::now()), None);
    }

    #[test]
    fn the_delay_runs_from_the_time_in_the_stamp() {
        let sent = (since_epoch() - Duration::from_secs(3600)).as_micros();
        let unit = [&NAME[..], format!("{sent:016x}").as_bytes()].concat();
        let delay = delay(&[unit.into()], Instant::now()).unwrap();
        assert_eq!((delay.as_secs() + 30) / 60, 60);
    }
}
