//! Where an agent's programs find its desktop. A seat outlasts the desktop's restarts, so a shell
//! that is already running reaches the new one.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io};

use deskside_protocol::AgentId;
use deskside_protocol::agents::ScreenKind;
use tokio::time::timeout;

use super::{App, lacks};
use crate::Config;
use crate::browser::Browser;
use crate::launcher::Launch;

/// After this a shell starts all the same.
const WAKE_WITHIN: Duration = Duration::from_secs(20);
/// Clear of the numbers that the host's own displays have.
#[cfg(target_os = "linux")]
const NUMBERS: std::ops::Range<u16> = 1000..20_000;

/// The seat's folders, and where a program sees each. None of its programs may write to them.
pub(super) const X_SOCKETS: (&str, &str) = ("x", "/tmp/.X11-unix");
pub(super) const BUS_SOCKETS: (&str, &str) = ("bus", "/tmp/.desktop/bus");
pub(super) const SETTINGS: (&str, &str) = ("etc", "/tmp/.desktop/etc");
pub(super) const BUS_ADDRESS: &str = "unix:path=/tmp/.desktop/bus/socket";
pub(super) const COOKIE: &str = "/tmp/.desktop/etc/cookie";

/// What a node knows of desktops.
#[derive(Clone, Default)]
pub struct Desktops {
    pub apps: Arc<[App]>,
    known: Arc<Mutex<Known>>,
}

#[derive(Default)]
pub(super) struct Known {
    /// One for each browser that the node knows, with a number once it has needed one.
    agents: HashMap<AgentId, (Browser, Option<Number>)>,
    /// The X server that last started was found to lack an extension.
    pub is_unfit: bool,
}

/// A display's number. X programs try its abstract socket first, which any agent could open and
/// pose as the display. Held without listening, it sends them on to the socket in their `/tmp`.
struct Number {
    value: u16,
    #[cfg(target_os = "linux")]
    _held: tokio::net::UnixSocket,
}

impl Number {
    #[cfg(target_os = "linux")]
    fn reserve() -> Option<Self> {
        let socket = tokio::net::UnixSocket::new_stream().ok()?;
        let is_free = |number: &u16| socket.bind(format!("\0{}/X{number}", X_SOCKETS.1)).is_ok();
        let value = (fastrand::u16(NUMBERS)..NUMBERS.end).chain(NUMBERS).find(is_free)?;
        Some(Self { value, _held: socket })
    }

    #[cfg(not(target_os = "linux"))]
    fn reserve() -> Option<Self> {
        None
    }
}

#[derive(Clone)]
pub struct Seat {
    pub(super) number: u16,
    pub(super) folder: PathBuf,
}

impl Desktops {
    pub fn new(apps: Vec<App>) -> Self {
        Self { apps: apps.into(), ..Self::default() }
    }

    pub(crate) fn are_offered(config: &Config) -> bool {
        lacks(&config.sandbox).is_none() && !config.desktops.known().is_unfit
    }

    /// `browser` must be a handle that does not keep it awake.
    pub(crate) fn enrol(&self, agent: AgentId, browser: Browser) {
        self.known().agents.insert(agent, (browser, None));
    }

    /// The seat of an agent whose screen is a desktop.
    pub(crate) fn seat(config: &Config, agent: AgentId) -> Option<Seat> {
        let mut known = config.desktops.known();
        let (browser, number) = known.agents.get_mut(&agent)?;
        if *browser.kind.borrow() != ScreenKind::Desktop || lacks(&config.sandbox).is_some() {
            return None;
        }
        *number = number.take().or_else(Number::reserve);
        Some(Seat {
            number: number.as_ref()?.value,
            folder: config.agent_dir(agent).join("desktop"),
        })
    }

    /// Counts as a use of the agent's desktop, and waits for it to run.
    pub(crate) async fn wake(&self, agent: AgentId) {
        let browser = self.known().agents.get(&agent).map(|(browser, _)| browser.clone());
        if let Some(Ok(browser)) = browser.map(|browser| browser.wake()) {
            let _ = timeout(WAKE_WITHIN, browser.display()).await;
        }
    }

    pub(super) fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat {
    /// As in `DISPLAY`.
    pub(super) fn name(&self) -> String {
        format!(":{}", self.number)
    }

    /// Lets a program use the display and tell of its widgets.
    pub fn admit(&self, launch: &mut Launch) -> io::Result<()> {
        for (part, place) in [X_SOCKETS, BUS_SOCKETS, SETTINGS] {
            fs::create_dir_all(self.folder.join(part))?;
            launch.mount("--ro-bind", &self.folder.join(part), place);
        }
        launch.set([
            ("DISPLAY", self.name().as_str()),
            ("XAUTHORITY", COOKIE),
            ("AT_SPI_BUS_ADDRESS", BUS_ADDRESS),
            // With a session bus, a launch from the menu could be handed to a copy that the agent
            // had started, which is frozen while a person has control.
            ("DBUS_SESSION_BUS_ADDRESS", "disabled:"),
            ("ACCESSIBILITY_ENABLED", "1"),
            ("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"),
            // An X server in another IPC namespace cannot attach a program's System V memory.
            ("QT_X11_NO_MITSHM", "1"),
        ]);
        Ok(())
    }
}
