//! A running X display, as the node reaches it.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use x11rb::rust_connection::{DefaultStream, RustConnection};

use super::apps::{AppState, Apps};
use super::input::Hands;
use super::seat::{BUS_SOCKETS, Seat, X_SOCKETS};

/// A program that has grabbed the server holds up every new connection.
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";

pub struct Display {
    /// As in `DISPLAY`.
    pub name: String,
    /// The address of the session bus of this machine's own screen.
    pub session_bus: Option<String>,
    /// The socket of a desktop's bus. The path holds for as long as this does.
    pub accessibility_bus: Option<PathBuf>,
    pub hands: Hands,
    own: Option<(Arc<Door>, Arc<Apps>)>,
}

/// The way in to a desktop's sockets.
pub(super) struct Door {
    folder: File,
    number: u16,
    cookie: [u8; 16],
}

impl Display {
    pub(super) fn own(seat: &Seat, door: Arc<Door>, hands: Hands, apps: Arc<Apps>) -> Self {
        let (name, accessibility_bus) = (seat.name(), Some(door.bus()));
        Self { name, session_bus: None, accessibility_bus, hands, own: Some((door, apps)) }
    }

    /// One that the node did not start, and starts nothing on.
    pub(super) fn borrowed(name: String, session_bus: Option<String>, hands: Hands) -> Self {
        Self { name, session_bus, accessibility_bus: None, hands, own: None }
    }

    /// Blocks. Returns the number of the screen too.
    pub fn connect(&self) -> io::Result<(RustConnection, usize)> {
        match &self.own {
            Some((door, _)) => Ok((door.connect()?, 0)),
            None => RustConnection::connect(Some(&self.name)).map_err(io::Error::other),
        }
    }

    /// The owner's list.
    pub fn apps(&self) -> Vec<AppState> {
        self.own.as_ref().map(|(_, apps)| apps.states()).unwrap_or_default()
    }

    /// Starts a program from the owner's list, and does not wait for its window.
    pub async fn launch(&self, name: &str) -> Result<(), String> {
        match &self.own {
            Some((_, apps)) => apps.launch(name).await,
            None => Err("On this machine's own screen, only its user starts programs.".into()),
        }
    }
}

impl Door {
    /// With a new cookie.
    pub fn new(seat: &Seat) -> io::Result<Self> {
        let mut cookie = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut cookie)?;
        Ok(Self { folder: File::open(&seat.folder)?, number: seat.number, cookie })
    }

    /// The cookie as an Xauthority file holds it, for any host and display.
    pub fn authority(&self) -> Vec<u8> {
        let mut entry = vec![0xff, 0xff];
        for field in [&[][..], &[][..], SCHEME, &self.cookie[..]] {
            entry.extend((field.len() as u16).to_be_bytes());
            entry.extend(field);
        }
        entry
    }

    pub fn x(&self) -> PathBuf {
        self.within(X_SOCKETS.0).join(format!("X{}", self.number))
    }

    pub fn bus(&self) -> PathBuf {
        self.within(BUS_SOCKETS.0).join("socket")
    }

    /// By way of the open folder, since a socket's path may have only 107 bytes.
    fn within(&self, part: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{part}", self.folder.as_raw_fd()).into()
    }

    pub fn connect(&self) -> io::Result<RustConnection> {
        let socket = UnixStream::connect(self.x())?;
        let (watched, (_connecting, done)) = (socket.try_clone()?, mpsc::channel::<()>());
        std::thread::Builder::new().name("x-connect".into()).spawn(move || {
            if done.recv_timeout(CONNECT_WITHIN) == Err(RecvTimeoutError::Timeout) {
                let _ = watched.shutdown(Shutdown::Both);
            }
        })?;
        let (stream, _) = DefaultStream::from_unix_stream(socket)?;
        let (scheme, cookie) = (SCHEME.to_vec(), self.cookie.to_vec());
        RustConnection::connect_to_stream_with_auth_info(stream, 0, scheme, cookie)
            .map_err(io::Error::other)
    }
}
