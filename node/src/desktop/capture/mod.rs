//! Pictures of an X display: [`watch`] delivers each change, and [`still`] takes one.

mod camera;
mod pace;
mod reader;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_pixels::Picture;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use x11rb::errors::{ConnectionError, ReplyError, ReplyOrIdError};

use self::camera::Camera;
use self::pace::{Pace, TICK};
use super::Display;
use crate::picture::source::{Captured, Pixels, Sink, Want};

const STILL_WITHIN: Duration = Duration::from_secs(5);

/// Why a display cannot be captured.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Connection(#[from] ConnectionError),
    #[error(transparent)]
    Reply(#[from] ReplyError),
    #[error(transparent)]
    Id(#[from] ReplyOrIdError),
    #[error("the X server lacks the {0} extension: turn it on")]
    Lacks(&'static str),
    #[error("the display's colours are not 24-bit RGB: run its X server at depth 24")]
    Colours,
    #[error("the display has more than 64 million pixels: make it smaller")]
    TooLarge,
}

/// The whole display at its own size, with the pointer. Nothing is masked.
pub async fn still(display: &Arc<Display>) -> io::Result<Picture> {
    let display = display.clone();
    let take = async {
        let (connection, screen) = spawn_blocking(move || display.connect()).await??;
        let socket = connection.stream().as_fd().try_clone_to_owned()?;
        let _hang_up = HangUp(socket.into());
        let take = move || Camera::new(connection, screen)?.still();
        spawn_blocking(take).await?.map_err(io::Error::other)
    };
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, "the display does not answer");
    timeout(STILL_WITHIN, take).await.map_err(late)?
}

/// Frees a thread that still waits for the display when its caller has given up.
struct HangUp(UnixStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}

/// Blocks until no picture is wanted, or until `stop`. Each change of `wanted` is answered with a
/// picture, and `answered` is told whenever the display has been read, and whether it had changed.
pub fn watch(
    display: Arc<Display>,
    mut wanted: watch::Receiver<Option<(Want, Sink)>>,
    stop: &CancellationToken,
    answered: impl Fn(bool),
) -> Result<(), Fault> {
    let (connection, screen) = display.connect()?;
    drop(display);
    let mut camera = Camera::new(connection, screen)?;
    loop {
        let Some((want, sink)) = wanted.borrow_and_update().clone() else { return Ok(()) };
        let mut pace = Pace::new(want.fps, Instant::now());
        camera.forget();
        while !wanted.has_changed().unwrap_or_default() {
            if stop.is_cancelled() {
                return Ok(());
            }
            let (damaged, now) = (camera.is_damaged()?, Instant::now());
            if now < pace.due(damaged) {
                camera.wait((pace.due(damaged) - now).min(TICK))?;
                continue;
            }
            let picture = camera.look()?;
            pace.looked(damaged, picture.is_some(), now);
            answered(picture.is_some());
            if let Some(picture) = picture.filter(|_| !stop.is_cancelled()) {
                sink(Captured { pixels: Pixels::Planes(Arc::new(picture)), at: now });
            }
        }
    }
}
