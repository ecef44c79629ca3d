//! This machine's own screen, which its owner may lend to agents.

mod notice;

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;
use std::{env, future};

use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use x11rb::connection::RequestConnection;

use self::notice::Notice;
use super::input::{Fault, Hands, Switch};

const STOPPED_FILE: &str = "own-screen.stopped";
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const TRY_EVERY: Duration = Duration::from_secs(5);
const NOT_LENT: &str = "this node does not lend its screen: start it with --own-screen";

/// The default is a screen that is not lent.
#[derive(Clone, Default)]
pub struct OwnScreen(Option<Lent>);

#[derive(Clone)]
struct Lent {
    switch: Switch,
    /// Or why there are none. All agents share them.
    hands: watch::Sender<Result<Hands, String>>,
}

/// The screen while an agent has it. A notice on it says so, for as long as this is held.
pub struct Lease {
    /// As in `DISPLAY`.
    pub name: String,
    pub session_bus: Option<String>,
    pub hands: Hands,
    switch: Switch,
    _notice: Notice,
}

impl OwnScreen {
    pub fn new(is_lent: bool, data: &Path) -> Self {
        Self(is_lent.then(|| Lent {
            switch: Switch::new(data.join(STOPPED_FILE)),
            hands: watch::Sender::new(Err("the node is starting".into())),
        }))
    }

    pub(crate) fn is_offered(&self) -> bool {
        self.0.as_ref().is_some_and(|lent| lent.hands.borrow().is_ok())
    }

    /// Tries once to reach the display, and logs what is missing.
    pub(crate) async fn reach(&self) {
        let Some(Lent { switch, hands }) = self.0.clone() else { return };
        let reached = blocking(move || connect(switch)).await;
        let reached = reached.map_err(|why| format!("cannot lend this machine's screen: {why}"));
        if let Err(why) = &reached
            && hands.borrow().as_ref().err() != Some(why)
        {
            tracing::error!("{why}");
        }
        drop(hands.send_replace(reached));
    }

    /// Reaches the display again whenever it is lost, as at a sign-out.
    pub(crate) async fn keep(&self) -> Infallible {
        let Some(lent) = &self.0 else { return future::pending().await };
        loop {
            let hands = lent.hands.borrow().clone();
            match hands {
                Ok(hands) => hands.lost().await,
                Err(_) => sleep(TRY_EVERY).await,
            }
            self.reach().await;
        }
    }

    /// Waits until the person at the machine has stopped the agent, and says so.
    pub(crate) async fn stopped(&self) -> String {
        match &self.0 {
            Some(lent) => stopped(&lent.switch).await,
            None => future::pending().await,
        }
    }

    pub(crate) async fn open(&self) -> Result<Lease, String> {
        let Lent { switch, hands } = self.0.clone().ok_or(NOT_LENT)?;
        let hands = hands.borrow().clone()?;
        if *switch.is_stopped.borrow() {
            return Err(Fault::Stopped.to_string());
        }
        let notice = blocking(|| Notice::show().map_err(|error| error.to_string())).await;
        let _notice = notice
            .map_err(|why| format!("cannot show the notice on this machine's screen: {why}"))?;
        let name = env::var("DISPLAY").unwrap_or_default();
        let session_bus = env::var("DBUS_SESSION_BUS_ADDRESS").ok();
        Ok(Lease { name, session_bus, hands, switch, _notice })
    }
}

impl Lease {
    /// Waits until the agent may have the screen no longer, and says why.
    pub async fn ended(&self) -> String {
        tokio::select! {
            why = stopped(&self.switch) => why,
            () = self.hands.lost() => "this machine's display has gone".into(),
        }
    }
}

async fn stopped(switch: &Switch) -> String {
    let _ = switch.is_stopped.subscribe().wait_for(|is| *is).await.is_ok();
    Fault::Stopped.to_string()
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    match timeout(CONNECT_WITHIN, spawn_blocking(work)).await {
        Ok(Ok(outcome)) => outcome,
        _ => Err("its X server does not answer".into()),
    }
}

fn connect(switch: Switch) -> Result<Hands, String> {
    const WAYLAND: &str = "this is a Wayland session, in which X sees neither the screen nor the \
                           person's input. Sign in to an X11 session";
    let given = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if given("WAYLAND_DISPLAY").is_some() {
        return Err(WAYLAND.into());
    }
    let name = given("DISPLAY").ok_or("DISPLAY is not set. Start the node in a desktop session")?;
    let (connection, screen) = x11rb::connect(Some(&name)).map_err(|error| {
        format!("the display {name} does not open: {error}. Check DISPLAY and XAUTHORITY")
    })?;
    let has = |extension| connection.extension_information(extension).is_ok_and(|it| it.is_some());
    if has("XWAYLAND") {
        return Err(WAYLAND.into());
    }
    if let Some(missing) = ["DAMAGE", "XFIXES", "MIT-SHM", "SHAPE"].into_iter().find(|it| !has(it))
    {
        return Err(format!("its X server lacks the extension {missing}"));
    }
    Hands::beside_owner(connection, screen, switch).map_err(|error| error.to_string())
}
