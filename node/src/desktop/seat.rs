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
/// X programs first try an abstract socket of this number, and those are shared with the host. So
/// stay clear of the numbers that its own displays have.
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
    /// One for each browser that the node knows, with its display's number.
    agents: HashMap<AgentId, (Browser, u16)>,
    /// The X server that last started was found to lack an extension.
    pub is_unfit: bool,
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
        self.known().agents.insert(agent, (browser, fastrand::u16(NUMBERS)));
    }

    /// The seat of an agent whose screen is a desktop.
    pub(crate) fn seat(config: &Config, agent: AgentId) -> Option<Seat> {
        let (browser, number) = config.desktops.known().agents.get(&agent)?.clone();
        let has_one = *browser.kind.borrow() == ScreenKind::Desktop;
        let folder = config.agent_dir(agent).join("desktop");
        (has_one && lacks(&config.sandbox).is_none()).then_some(Seat { number, folder })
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
