//! A peer's UDP socket, with receive offload and the kernel's arrival times.

use std::cell::RefCell;
use std::io::{self, IoSliceMut};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use tokio::io::Interest;
use tokio::net::UdpSocket;

/// As a browser's. The system's default holds less than one keyframe, so the tester would cause
/// the loss that it reports.
const RECEIVE_BUFFER_BYTES: usize = 1 << 20;
/// With receive offload, one slot holds up to 64 KiB of datagrams.
const SLOT_BYTES: usize = 1 << 16;
const SLOTS: usize = 16;

thread_local! {
    /// Shared by a thread's peers, so that a thousand of them read into memory that is cached.
    static INBOX: RefCell<Vec<u8>> = RefCell::new(vec![0; SLOTS * SLOT_BYTES]);
}

pub struct Socket {
    io: UdpSocket,
    state: UdpSocketState,
    pub local: SocketAddr,
}

impl Socket {
    pub fn bind(ip: IpAddr) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind((ip, 0))?;
        let state = UdpSocketState::new((&socket).into())?;
        // A system that allows less still works.
        let _ = state.set_recv_buffer_size((&socket).into(), RECEIVE_BUFFER_BYTES);
        Ok(Self { local: socket.local_addr()?, io: UdpSocket::from_std(socket)?, state })
    }

    pub async fn readable(&self) {
        let _ = self.io.readable().await;
    }

    /// Hands over the datagrams that are waiting, each with its source and when it arrived. That
    /// time is the kernel's where it gives one, so a busy tester does not read as a slow server.
    pub fn receive(&self, mut each: impl FnMut(&[u8], SocketAddr, Instant)) {
        let mut read = |inbox: &mut Vec<u8>| {
            let mut metas = [RecvMeta::default(); SLOTS];
            let mut chunks = inbox.chunks_mut(SLOT_BYTES);
            let mut slots: [_; SLOTS] =
                std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
            let filled = self.state.recv((&self.io).into(), &mut slots, &mut metas)?;
            let (now, wall) =
                (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
            for (meta, slot) in metas[..filled].iter().zip(&slots) {
                let waited = meta.timestamp.map_or(Duration::ZERO, |at| wall.saturating_sub(at));
                let arrived = now.checked_sub(waited).unwrap_or(now);
                for datagram in slot[..meta.len.min(SLOT_BYTES)].chunks(meta.stride.max(1)) {
                    each(datagram, meta.addr, arrived);
                }
            }
            // A short batch has emptied the socket, and saying so saves a call to find that out.
            let emptied = filled < SLOTS.min(quinn_udp::BATCH_SIZE);
            if emptied { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
        };
        let _ = self.io.try_io(Interest::READABLE, || INBOX.with_borrow_mut(&mut read));
    }

    /// A datagram that cannot leave is lost, like any other.
    pub fn send(&self, contents: &[u8], destination: SocketAddr) {
        let datagram =
            Transmit { destination, ecn: None, contents, segment_size: None, src_ip: None };
        let _ = self.state.try_send((&self.io).into(), &datagram);
    }
}
