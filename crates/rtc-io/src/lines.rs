//! Reliable routes for datagrams: TCP connections, and channels that someone else carries.
//!
//! To str0m they are UDP to one more local address, [`RELIABLE`].

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use socket2::{Domain, Type};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::framing::frame;
use crate::{Deframer, Run};

/// A reserved address, which no packet and no answer names.
const RESERVED: Ipv4Addr = Ipv4Addr::new(240, 0, 0, 1);
pub const RELIABLE: SocketAddr = SocketAddr::new(IpAddr::V4(RESERVED), 9);

const MAX_CONNECTIONS: usize = 4096;
/// A connection must be answered before this many more have come.
const MAX_UNANSWERED: usize = 512;
/// Room for the largest frame, twice.
const MAX_QUEUED_DATAGRAMS: usize = 1024;
const MAX_DATAGRAM_BYTES: usize = 2048;
const ANSWERED_WITHIN: Duration = Duration::from_secs(5);
const WRITTEN_WITHIN: Duration = Duration::from_secs(10);
/// Chromium checks a route that it keeps in reserve every 25 s.
const MAX_IDLE: Duration = Duration::from_secs(40);
const DATAGRAMS_PER_WRITE: usize = 64;
const BACKLOG: i32 = 1024;

/// A datagram, and the line that it came by.
pub type Arrival = (SocketAddr, Vec<u8>);

/// The far end of a line, with one datagram in each message. Dropping it ends the line.
#[derive(Debug)]
pub struct Carrier {
    pub to_sfu: mpsc::Sender<Vec<u8>>,
    pub from_sfu: mpsc::Receiver<Vec<u8>>,
}

/// Why a TCP connection was cut off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// There are too many, or it did not start with a signed ICE check.
    Refused,
    /// Its peer stopped reading.
    Stalled,
}

/// Every open line, by its remote address.
#[derive(Debug)]
pub struct Lines {
    table: Mutex<Table>,
    arrivals: mpsc::Sender<Arrival>,
}

#[derive(Debug, Default)]
struct Table {
    queues: HashMap<SocketAddr, mpsc::Sender<Vec<u8>>>,
    /// The latest connections. Dropping one's entry closes it, unless it has been answered.
    recent: VecDeque<oneshot::Sender<()>>,
    carried: u32,
}

/// Leaves the table when dropped.
struct Line {
    lines: Arc<Lines>,
    remote: SocketAddr,
}

impl Drop for Line {
    fn drop(&mut self) {
        self.lines.table().queues.remove(&self.remote);
    }
}

impl Lines {
    pub fn new() -> (Arc<Self>, mpsc::Receiver<Arrival>) {
        let (arrivals, arrived) = mpsc::channel(MAX_QUEUED_DATAGRAMS);
        (Arc::new(Self { table: Mutex::default(), arrivals }), arrived)
    }

    /// Never waits. Returns how many datagrams found their line closed or full.
    pub fn send(&self, run: Run) -> usize {
        let queue = self.table().queues.get(&run.destination).cloned();
        let Some(queue) = queue else { return run.datagrams().len() };
        run.datagrams().filter(|datagram| queue.try_send(datagram.to_vec()).is_err()).count()
    }

    /// Resolves once nobody takes arrivals any more.
    pub async fn closed(&self) {
        self.arrivals.closed().await;
    }

    /// Opens a line within the current tokio runtime.
    pub fn carry(self: &Arc<Self>) -> Carrier {
        let (line, from_sfu) = loop {
            let number = {
                let mut table = self.table();
                table.carried = (table.carried + 1) % (1 << 24);
                table.carried
            };
            let ip = Ipv4Addr::from_bits(RESERVED.to_bits() + 1 + number);
            if let Some(opened) = self.open((ip, RELIABLE.port()).into()) {
                break opened;
            }
        };
        let (to_sfu, mut sent) = mpsc::channel::<Vec<u8>>(DATAGRAMS_PER_WRITE);
        tokio::spawn(async move {
            let pass_on = async {
                while let Some(datagram) = sent.recv().await {
                    line.pass_on(datagram).await;
                }
            };
            tokio::select! { () = pass_on => {}, () = line.lines.closed() => {} }
        });
        Carrier { to_sfu, from_sfu }
    }

    /// Runs an ICE-TCP connection until it ends.
    pub async fn serve(self: &Arc<Self>, mut stream: TcpStream) -> Result<(), Cut> {
        let remote = stream.peer_addr().map_err(|_| Cut::Refused)?;
        let remote = SocketAddr::new(remote.ip().to_canonical(), remote.port());
        let (place, pushed_out) = oneshot::channel();
        {
            let mut table = self.table();
            if table.queues.len() >= MAX_CONNECTIONS {
                return Err(Cut::Refused);
            }
            if table.recent.len() == MAX_UNANSWERED {
                table.recent.pop_front();
            }
            table.recent.push_back(place);
        }
        let (line, queue) = self.open(remote).ok_or(Cut::Refused)?;
        if let Err(error) = keep_delay_low(&stream) {
            tracing::debug!(%error, "keeping the system's TCP options");
        }
        let (reader, writer) = stream.split();
        tokio::select! {
            read = line.read(reader) => read,
            written = write(writer, queue, pushed_out) => written,
            () = self.closed() => Ok(()),
        }
    }

    fn open(self: &Arc<Self>, remote: SocketAddr) -> Option<(Line, mpsc::Receiver<Vec<u8>>)> {
        let (sender, queue) = mpsc::channel(MAX_QUEUED_DATAGRAMS);
        match self.table().queues.entry(remote) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(entry) => entry.insert(sender),
        };
        Some((Line { lines: self.clone(), remote }, queue))
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Line {
    /// Returns false if it cannot be a datagram, or nobody takes it.
    async fn pass_on(&self, datagram: Vec<u8>) -> bool {
        (1..=MAX_DATAGRAM_BYTES).contains(&datagram.len())
            && self.lines.arrivals.send((self.remote, datagram)).await.is_ok()
    }

    async fn read(&self, mut reader: ReadHalf<'_>) -> Result<(), Cut> {
        let (mut deframer, mut buffer) = (Deframer::default(), vec![0; 2 * MAX_DATAGRAM_BYTES]);
        while let Ok(length @ 1..) = reader.read(&mut buffer).await {
            deframer.push(&buffer[..length]);
            while let Some(datagram) = deframer.pop() {
                if !self.pass_on(datagram.to_vec()).await {
                    return Err(Cut::Refused);
                }
            }
        }
        Ok(())
    }
}

/// Only a signed check is answered, so the first datagram out shows that the peer is known.
async fn write(
    mut writer: WriteHalf<'_>,
    mut queue: mpsc::Receiver<Vec<u8>>,
    pushed_out: oneshot::Receiver<()>,
) -> Result<(), Cut> {
    let (mut datagrams, mut bytes) = (Vec::new(), Vec::new());
    tokio::select! {
        biased;
        _ = queue.recv_many(&mut datagrams, DATAGRAMS_PER_WRITE) => {}
        _ = timeout(ANSWERED_WITHIN, pushed_out) => return Err(Cut::Refused),
    }
    while !datagrams.is_empty() {
        bytes.clear();
        datagrams.drain(..).for_each(|datagram| frame(&datagram, &mut bytes));
        let written = timeout(WRITTEN_WITHIN, writer.write_all(&bytes)).await;
        if written.map_err(|_| Cut::Stalled)?.is_ok() {
            let _ = timeout(MAX_IDLE, queue.recv_many(&mut datagrams, DATAGRAMS_PER_WRITE)).await;
        }
    }
    Ok(())
}

fn keep_delay_low(stream: &TcpStream) -> io::Result<()> {
    // Left alone, the kernel would hold megabytes of old video for a slow reader.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_notsent_lowat(64 << 10)?;
    stream.set_nodelay(true)
}

/// Listens within the current tokio runtime. A listener on `::` takes IPv4 too.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

#[cfg(test)]
mod tests {
    use tokio::task::JoinHandle;

    use super::*;

    async fn dial(lines: &Arc<Lines>) -> (TcpStream, JoinHandle<Result<(), Cut>>) {
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (stream, lines) = (listener.accept().await.unwrap().0, lines.clone());
        (client, tokio::spawn(async move { lines.serve(stream).await }))
    }

    #[tokio::test]
    async fn garbage_and_silence_are_cut_off_and_leave_nothing_behind() {
        let (lines, _arrived) = Lines::new();
        let (mut noisy, served) = dial(&lines).await;
        noisy.write_all(&[0x10; 5000]).await.unwrap();
        assert_eq!(served.await.unwrap(), Err(Cut::Refused));

        let (_silent, served) = dial(&lines).await;
        tokio::time::pause();
        assert_eq!(served.await.unwrap(), Err(Cut::Refused));
        assert!(lines.table().queues.is_empty());
    }

    #[tokio::test]
    async fn a_peer_that_never_reads_loses_datagrams_and_then_its_connection() {
        let (lines, mut arrived) = Lines::new();
        let (mut client, served) = dial(&lines).await;
        client.write_all(&[0, 2, 7, 8]).await.unwrap();
        let (destination, datagram) = arrived.recv().await.unwrap();
        assert_eq!((destination, datagram), (client.local_addr().unwrap(), vec![7, 8]));

        tokio::time::pause();
        let run = Run { source: RELIABLE, destination, contents: &[1; 60_000], segment: 1200 };
        let mut dropped = 0;
        while !served.is_finished() {
            dropped += lines.send(run);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert!(dropped > 1000);
        assert_eq!(served.await.unwrap(), Err(Cut::Stalled));
    }
}
