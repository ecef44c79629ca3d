//! The UDP socket, and the buffers that it receives into.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use quinn_udp::RecvMeta;
use socket2::{Domain, Protocol, SockRef, Type};
use str0m::Input;
use str0m::net::{Receive, Transmit};
use tokio::io::Interest;

use crate::sender::RETRY_AFTER;
use crate::{Run, Sender, addresses};

/// The kernel must hold whole keyframes. It may grant less.
pub const KERNEL_BUFFER_BYTES: usize = 4 << 20;
/// With receive offload, one slot holds up to 64 KiB of datagrams from one sender.
const SLOT_BYTES: usize = 1 << 16;
const SLOTS: usize = 16;

/// A UDP socket that reports each datagram's destination and sends from a chosen address, which
/// ICE needs when the socket is bound to all interfaces.
#[derive(Debug)]
pub struct Socket {
    /// Not watched for room to write, or every datagram sent by any thread would wake the reader.
    #[cfg(unix)]
    io: tokio::io::unix::AsyncFd<std::net::UdpSocket>,
    #[cfg(not(unix))]
    io: tokio::net::UdpSocket,
    sender: Arc<Sender>,
}

impl Socket {
    /// Binds within the current tokio runtime. A socket on `::` takes IPv4 too.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket =
            socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        let receive = socket.set_recv_buffer_size(KERNEL_BUFFER_BYTES);
        if let Err(error) = receive.and(socket.set_send_buffer_size(KERNEL_BUFFER_BYTES)) {
            tracing::debug!(%error, "keeping the system's UDP buffer sizes");
        }
        socket.bind(&address.into())?;
        let sender = Arc::new(Sender::new(socket.into())?);
        let reader = sender.socket.try_clone()?;
        #[cfg(unix)]
        #[allow(unsafe_code)]
        // SAFETY: `reader` owns its descriptor, and nothing here replaces or closes it.
        let io = unsafe {
            tokio::io::unix::AsyncFd::register_with_interest(reader, Interest::READABLE)
        }?;
        #[cfg(not(unix))]
        let io = tokio::net::UdpSocket::from_std(reader)?;
        Ok(Self { io, sender })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.sender.local
    }

    pub fn sender(&self) -> Arc<Sender> {
        self.sender.clone()
    }

    /// Whether the system can send a frame's datagrams in one call.
    pub fn offloads(&self) -> bool {
        self.sender.offloads
    }

    /// The kernel's buffers for receiving and sending. Linux reports twice what it granted.
    pub fn buffer_bytes(&self) -> io::Result<(usize, usize)> {
        let socket = SockRef::from(&self.sender.socket);
        Ok((socket.recv_buffer_size()?, socket.send_buffer_size()?))
    }

    /// See [`addresses::candidates`].
    pub fn candidates(&self, via: IpAddr) -> Vec<SocketAddr> {
        addresses::candidates(self.local_addr(), via)
    }

    /// Waits for datagrams and replaces `inbox`'s contents with them. Safe to cancel.
    pub async fn recv(&self, inbox: &mut Inbox) -> io::Result<()> {
        inbox.filled = 0;
        inbox.local = Some(self.local_addr());
        let Sender { socket, state, .. } = &*self.sender;
        let receive = |#[cfg(unix)] _: &std::net::UdpSocket| {
            let mut slots = inbox.bytes.chunks_mut(SLOT_BYTES);
            let mut slots: [_; SLOTS] =
                std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
            state.recv(socket.into(), &mut slots, &mut inbox.meta)
        };
        inbox.filled = self.io.async_io(Interest::READABLE, receive).await?;
        Ok(())
    }

    /// Sends from `transmit.source`, waiting while the kernel's buffer is full. An error concerns
    /// this datagram only, such as a destination with no route.
    pub async fn send(&self, transmit: &Transmit) -> io::Result<()> {
        let (source, destination) = (transmit.source, transmit.destination);
        let contents = &transmit.contents[..];
        let run = Run { source, destination, contents, segment: contents.len() };
        loop {
            match self.sender.try_send(run) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                done => return done,
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}

/// The datagrams of one [`Socket::recv`].
pub struct Inbox {
    bytes: Vec<u8>,
    meta: [RecvMeta; SLOTS],
    filled: usize,
    local: Option<SocketAddr>,
}

impl Default for Inbox {
    fn default() -> Self {
        let bytes = vec![0; SLOTS * SLOT_BYTES];
        Self { bytes, meta: [RecvMeta::default(); SLOTS], filled: 0, local: None }
    }
}

impl Inbox {
    pub fn iter(&self) -> impl Iterator<Item = Datagram<'_>> {
        let slots = self.meta[..self.filled].iter().zip(self.bytes.chunks(SLOT_BYTES));
        slots.zip(self.local.into_iter().cycle()).flat_map(|((meta, slot), local)| {
            let source = SocketAddr::new(meta.addr.ip().to_canonical(), meta.addr.port());
            let ip = meta.dst_ip.unwrap_or(local.ip()).to_canonical();
            let destination = SocketAddr::new(ip, local.port());
            let datagrams = slot[..meta.len.min(SLOT_BYTES)].chunks(meta.stride.max(1));
            datagrams.map(move |contents| Datagram { source, destination, contents })
        })
    }
}

/// One received datagram. IPv4 addresses are never in their IPv6-mapped form.
#[derive(Clone, Copy)]
pub struct Datagram<'a> {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub contents: &'a [u8],
}

impl<'a> Datagram<'a> {
    /// The input for `Rtc::handle_input`, or `None` if this is not STUN, DTLS, RTP or RTCP.
    pub fn input(&self, now: Instant) -> Option<Input<'a>> {
        let udp = str0m::net::Protocol::Udp;
        let receive = Receive::new(udp, self.source, self.destination, self.contents).ok()?;
        Some(Input::Receive(now, receive))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transmit(source: SocketAddr, destination: SocketAddr, contents: &[u8]) -> Transmit {
        let proto = str0m::net::Protocol::Udp;
        Transmit { proto, source, destination, contents: contents.to_vec().into() }
    }

    #[tokio::test]
    async fn a_datagram_arrives_with_both_of_its_addresses() {
        let bind = || Socket::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let (a, b) = (bind(), bind());
        a.send(&transmit(a.local_addr(), b.local_addr(), b"hello")).await.unwrap();

        let mut inbox = Inbox::default();
        b.recv(&mut inbox).await.unwrap();
        let got: Vec<_> = inbox.iter().map(|d| (d.source, d.destination, d.contents)).collect();
        assert_eq!(got, [(a.local_addr(), b.local_addr(), &b"hello"[..])]);
        assert!(inbox.iter().all(|datagram| datagram.input(Instant::now()).is_none()));
    }
}
