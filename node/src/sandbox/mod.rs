//! Confines each agent's browser and shell to that agent's folders.
//!
//! A [`View`] says what a program may see. `bubblewrap` builds a file system out of it, and
//! `landlock` enforces it where namespaces are not to be had. Both only prefix a command line, so
//! they serve a pipe and a PTY alike.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod contained;
mod crew;
mod family;
#[cfg(target_os = "linux")]
mod landlock;
mod presence;
#[cfg(target_os = "linux")]
mod probe;
mod tenants;
mod view;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use crew::{Crew, Crews};
use deskside_protocol::AgentId;
use deskside_protocol::profile::Isolation;
pub(crate) use family::{Family, Signal};
pub(crate) use presence::Presence;
use tempfile::TempDir;
pub(crate) use tenants::{Tenancy, Tenants};
use tokio::sync::watch;

use self::view::View;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// The best that this machine can do.
    #[default]
    Auto,
    Landlock,
    Off,
}

#[derive(Debug, Clone, Default)]
pub struct SandboxConfig {
    pub mode: Mode,
    /// What browsers and shells may read besides the system's folders.
    pub readable: Vec<PathBuf>,
    /// What they may not read, wherever it is.
    pub hidden: Vec<PathBuf>,
    /// Within which containers' workspaces must lie.
    pub workspaces: Vec<PathBuf>,
}

/// A folder of the host, in a container.
pub(crate) struct Mount {
    pub folder: PathBuf,
    pub is_writable: bool,
}

/// What sets one program's container apart from the ordinary sandbox.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Walls {
    pub agent: AgentId,
    pub home: PathBuf,
    /// Where to keep its own files of `/etc`.
    pub settings: PathBuf,
    pub is_browser: bool,
    /// With the place where it appears.
    pub workspace: Option<(Mount, PathBuf)>,
}

impl Walls {
    pub const USER: &str = "agent";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guest {
    Browser,
    Shell,
}

#[derive(Clone, Default)]
enum Mechanism {
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    #[default]
    None,
}

/// This machine's sandbox. The default confines nothing.
#[derive(Clone, Default)]
pub struct Sandbox {
    config: Arc<SandboxConfig>,
    mechanism: Mechanism,
    shortfall: Option<Arc<str>>,
    pub(crate) tenants: Tenants,
    pub(crate) crews: Crews,
    pub(crate) presence: Presence,
    /// Changes when a container does.
    pub(crate) containers: watch::Sender<()>,
}

/// What to put before a program to confine it.
#[derive(Default)]
pub(crate) struct Wrapper {
    pub words: Vec<OsString>,
    /// The guest's temporary folder, where it cannot have a `/tmp` of its own.
    pub scratch: Option<TempDir>,
}

/// Call this first in `main`. Landlock is applied by this same executable, started again in front
/// of the program to confine; in that process this does not return.
pub fn enter_if_asked() {
    #[cfg(target_os = "linux")]
    landlock::enter_if_asked();
}

impl Sandbox {
    /// Tries each mechanism, which takes some milliseconds.
    pub fn find(config: SandboxConfig) -> Self {
        let (mechanism, shortfall) = match config.mode {
            Mode::Off => (Mechanism::None, Some("the `sandbox` setting is off".to_owned())),
            #[cfg(target_os = "linux")]
            _ => probe::best(&config),
            #[cfg(not(target_os = "linux"))]
            _ => (Mechanism::None, Some("Deskside has a sandbox for Linux only".to_owned())),
        };
        let (config, shortfall) = (Arc::new(config), shortfall.map(Arc::from));
        Self { config, mechanism, shortfall, ..Self::default() }
    }

    pub fn isolation(&self) -> Isolation {
        match self.mechanism {
            #[cfg(target_os = "linux")]
            Mechanism::Bubblewrap(_) => Isolation::Full,
            #[cfg(target_os = "linux")]
            Mechanism::Landlock => Isolation::Partial,
            Mechanism::None => Isolation::None,
        }
    }

    /// Why isolation is less than full.
    pub fn shortfall(&self) -> Option<&str> {
        self.shortfall.as_deref()
    }

    pub(crate) fn settings(&self) -> &SandboxConfig {
        &self.config
    }

    /// `own` are the folders that the guest may write to. The rest of `data` is hidden.
    pub(crate) fn wrap(
        &self,
        guest: Guest,
        program: &Path,
        own: &[&Path],
        data: &Path,
        walls: Option<&Walls>,
    ) -> io::Result<Wrapper> {
        match (walls, &self.mechanism) {
            (None, any) => any.wrap(guest, || View::of(&self.config, program, own, Some(data))),
            #[cfg(target_os = "linux")]
            (Some(walls), bubblewrap @ Mechanism::Bubblewrap(_)) => {
                let view = contained::view(&self.config, program, own, data, walls)?;
                bubblewrap.wrap(guest, || view)
            }
            (Some(_), _) => Err(io::Error::other("a container needs bubblewrap")),
        }
    }
}

impl Mechanism {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn wrap(&self, guest: Guest, view: impl FnOnce() -> View) -> io::Result<Wrapper> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(bwrap) => {
                let mut words = landlock::sockets_only();
                words.extend(bubblewrap::words(bwrap, guest, &view()));
                Ok(Wrapper { words, scratch: None })
            }
            #[cfg(target_os = "linux")]
            Self::Landlock => {
                // Not in the data folder: Chromium puts a socket here, whose path must be short.
                let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
                let scratch =
                    tempfile::Builder::new().prefix("deskside-").permissions(private).tempdir()?;
                let words = landlock::words(guest, &view(), scratch.path());
                Ok(Wrapper { words, scratch: Some(scratch) })
            }
            Self::None => Ok(Wrapper::default()),
        }
    }
}
