//! The sending side of a UDP socket, which any number of threads may share.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use quinn_udp::UdpSocketState;

use crate::Run;

pub(crate) const RETRY_AFTER: Duration = Duration::from_millis(1);
/// A buffer that stays full for this many waits is not draining.
const MAX_RETRIES: usize = 50;

#[derive(Debug)]
pub struct Sender {
    pub(crate) socket: UdpSocket,
    pub(crate) state: UdpSocketState,
    pub(crate) local: SocketAddr,
    /// Read once: `state` gives offload up for good when a single destination refuses it.
    pub(crate) offloads: bool,
}

impl Sender {
    pub(crate) fn new(socket: UdpSocket) -> io::Result<Self> {
        let state = UdpSocketState::new((&socket).into())?;
        let offloads = state.max_gso_segments() > 1;
        Ok(Self { local: socket.local_addr()?, socket, state, offloads })
    }

    /// Sends a run in one call if the system and the route allow, or else one by one. Blocks while
    /// the kernel's buffer is full. Returns how many datagrams were not sent.
    pub fn send(&self, run: Run) -> usize {
        let full = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
        if self.offloads && run.contents.len() > run.segment {
            match self.send_waiting(run) {
                Ok(()) => return 0,
                Err(error) if full(&error) => return run.datagrams().len(),
                Err(_) => {}
            }
        }
        let mut unsent = run.datagrams().len();
        for contents in run.datagrams() {
            if let Err(error) = self.send_waiting(Run { contents, ..run }) {
                tracing::debug!(%error, "a datagram was not sent");
                break;
            }
            unsent -= 1;
        }
        unsent
    }

    fn send_waiting(&self, run: Run) -> io::Result<()> {
        for _ in 0..MAX_RETRIES {
            match self.try_send(run) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(RETRY_AFTER);
                }
                done => return done,
            }
        }
        Err(io::ErrorKind::WouldBlock.into())
    }

    pub(crate) fn try_send(&self, run: Run) -> io::Result<()> {
        let Run { source, destination, contents, segment } = run;
        let transmit = quinn_udp::Transmit {
            destination: SocketAddr::new(self.in_own_family(destination.ip()), destination.port()),
            ecn: None,
            contents,
            segment_size: (contents.len() > segment).then_some(segment),
            src_ip: self.local.ip().is_unspecified().then(|| self.in_own_family(source.ip())),
        };
        self.state.try_send((&self.socket).into(), &transmit)
    }

    fn in_own_family(&self, ip: IpAddr) -> IpAddr {
        match ip {
            IpAddr::V4(ip) if self.local.is_ipv6() => ip.to_ipv6_mapped().into(),
            ip => ip,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_arrives_as_its_datagrams_with_offload_without_it_and_when_it_is_refused() {
        let bind = || UdpSocket::bind("127.0.0.1:0").unwrap();
        let (mut sender, receiver) = (Sender::new(bind()).unwrap(), bind());
        receiver.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let (source, destination) = (sender.local, receiver.local_addr().unwrap());
        let contents: Vec<u8> = (0..=250).cycle().take(1405).collect();
        // No kernel takes 141 segments in one call.
        for (offloads, segment) in [(sender.offloads, 500), (false, 500), (sender.offloads, 10)] {
            sender.offloads = offloads;
            let run = Run { source, destination, contents: &contents, segment };
            assert_eq!(sender.send(run), 0);
            for expected in run.datagrams() {
                let mut buffer = [0; 2048];
                let length = receiver.recv(&mut buffer).unwrap();
                assert_eq!(&buffer[..length], expected);
            }
        }
    }
}
