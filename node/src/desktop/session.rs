//! Starts a display, and knows when it has ended.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deskside_protocol::AgentId;
use deskside_protocol::agents::ScreenKind;
use futures_util::future::OptionFuture;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt};
use x11rb::rust_connection::RustConnection;

use super::apps::Apps;
use super::display::{Display, Door};
use super::input::Hands;
use super::needs::{BUS, Part, REGISTRY, WINDOW_MANAGER, X_SERVER};
use super::programs::{Programs, describe};
use super::seat::{BUS_ADDRESS, BUS_SOCKETS, COOKIE, SETTINGS, X_SOCKETS};
use super::{App, Desktops, lacks};
use crate::overload::Allowance;
use crate::{Config, launcher};

const START_WITHIN: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// The X server takes its clients with it, so it has this long to be named as the cause.
const BLAME_AFTER: Duration = Duration::from_millis(200);
const EXTENSIONS: [&str; 4] = ["DAMAGE", "MIT-SHM", "XFIXES", "XTEST"];
const MAX_NAME_BYTES: u64 = 256;
const COMPLAINT_CHARS: usize = 300;

/// Dropping it ends every program on the display.
pub struct Session {
    pub display: Arc<Display>,
    life: Life,
}

struct Life {
    stop: CancellationToken,
    tasks: TaskTracker,
    /// What went wrong first.
    failure: Arc<OnceLock<String>>,
    _guard: DropGuard,
}

impl Session {
    pub async fn start(
        config: &Config,
        agent: AgentId,
        kind: ScreenKind,
        allowance: Arc<Allowance>,
    ) -> Result<Self, String> {
        let (stop, tasks, failure) = (CancellationToken::new(), TaskTracker::new(), Arc::default());
        let life = Life { _guard: stop.clone().drop_guard(), stop, tasks, failure };
        let display = match kind {
            ScreenKind::Machine => life.borrow_screen(config).await?,
            _ => life.run_desktop(config, agent, allowance).await?,
        };
        Ok(Self { display: Arc::new(display), life })
    }

    pub async fn ended(&self) {
        self.life.stop.cancelled().await;
    }

    /// Returns once its programs have ended.
    pub async fn close(self) {
        let Life { stop, tasks, failure, .. } = &self.life;
        stop.cancel();
        tasks.close();
        tasks.wait().await;
        if let Some(why) = failure.get() {
            tracing::warn!("the display ended: {why}");
        }
    }
}

impl Life {
    async fn borrow_screen(&self, config: &Config) -> Result<Display, String> {
        let lease = config.own_screen.open().await?;
        let display =
            Display::borrowed(lease.name.clone(), lease.session_bus.clone(), lease.hands.clone());
        self.end_with(async move { lease.ended().await });
        Ok(display)
    }

    fn end_with(&self, cause: impl Future<Output = String> + Send + 'static) {
        let (stop, failure) = (self.stop.clone(), self.failure.clone());
        self.tasks.spawn(async move {
            if let Some(why) = stop.run_until_cancelled(cause).await {
                let _ = failure.set(why);
                stop.cancel();
            }
        });
    }

    async fn run_desktop(
        &self,
        config: &Config,
        agent: AgentId,
        allowance: Arc<Allowance>,
    ) -> Result<Display, String> {
        let did_not_start = |why: &str| format!("the desktop did not start: {why}");
        let Some(seat) = Desktops::seat(config, agent) else {
            let why = lacks(&config.sandbox);
            return Err(did_not_start(why.as_deref().unwrap_or("no display number is free")));
        };
        let (config, stop, tasks) = (config.clone(), self.stop.clone(), self.tasks.clone());
        let programs = Arc::new(Programs { config, agent, seat, allowance, stop, tasks });
        let start = timeout(START_WITHIN, self.start_parts(programs));
        let why = match self.stop.run_until_cancelled(start).await {
            Some(Ok(Ok(display))) => return Ok(display),
            Some(Ok(Err(error))) => error.to_string(),
            Some(Err(_)) => format!("it was not ready after {START_WITHIN:?}"),
            None => "it was stopped".to_owned(),
        };
        Err(did_not_start(self.failure.get().unwrap_or(&why)))
    }

    async fn start_parts(&self, programs: Arc<Programs>) -> io::Result<Display> {
        let (Programs { config, seat, .. }, etc) = (&*programs, SETTINGS.1);
        let door = Arc::new(furnish(&programs)?);
        let (name, width, height) =
            (seat.name(), config.limits.window_width, config.limits.window_height);
        // `-r` leaves repeating a key to whoever holds it, and `local` is the abstract socket.
        let x_server = format!(
            "{name} -screen 0 {width}x{height}x24 -dpi 96 -auth {COOKIE} -nolisten tcp \
             -nolisten local -noreset -r -s 0"
        );
        self.start(&programs, X_SERVER, &x_server, Some(X_SOCKETS)).await?;
        let bus = format!("--nofork --config-file={etc}/bus.xml --address={BUS_ADDRESS}");
        self.start(&programs, BUS, &bus, Some(BUS_SOCKETS)).await?;
        listening(&door.x()).await;
        listening(&door.bus()).await;

        // Before any program runs that could grab the server.
        let (opened, desktops) = (door.clone(), config.desktops.clone());
        let (hands, watcher) = spawn_blocking(move || {
            let watcher = opened.connect()?;
            check_extensions(&watcher, &desktops)?;
            io::Result::Ok((Hands::start(opened.connect()?, 0)?, Arc::new(watcher)))
        })
        .await??;
        let held = hands.clone();
        self.end_with(async move {
            held.lost().await;
            sleep(BLAME_AFTER).await;
            "the node lost its connection for input".to_owned()
        });
        self.start(&programs, REGISTRY, "", None).await?;
        let menu =
            self.start(&programs, WINDOW_MANAGER, &format!("-f {etc}/jwm.xml"), None).await?;
        // A window that opens before then is not maximised.
        loop {
            let watcher = watcher.clone();
            if spawn_blocking(move || is_managed(&watcher)).await?.map_err(io::Error::other)? {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
        let apps = Arc::new(Apps::new(programs.clone()));
        if let Some(menu) = menu {
            self.tasks.spawn(serve_menu(menu, apps.clone(), self.stop.clone()).in_current_span());
        }
        Ok(Display::own(seat, door, hands, apps))
    }

    /// Starts a part, whose end is the desktop's. `sockets` is the seat's folder that it listens in.
    async fn start(
        &self,
        programs: &Programs,
        part: Part,
        arguments: &str,
        sockets: Option<(&str, &str)>,
    ) -> io::Result<Option<ChildStdout>> {
        let (name, folder) = (part.program, &programs.seat.folder);
        let path = part.find().ok_or_else(|| io::Error::other(format!("{name} is missing")))?;
        let mut launch = programs.sandbox(&path, &folder.join("home").join(name)).await?;
        if let Some((part, place)) = sockets {
            launch.mount("--bind", &folder.join(part), place);
        }
        // The gate asks the X server which process is behind a grab.
        if name == X_SERVER.program {
            launch.share_process_ids();
        }
        let arguments = Vec::from_iter(arguments.split_whitespace().map(String::from));
        let output = if name == WINDOW_MANAGER.program { Stdio::piped() } else { Stdio::null() };
        let mut program = programs.spawn(launch, &arguments, [output, Stdio::piped()])?;
        let output = program.child.stdout.take();
        let said = program.child.stderr.take().map(launcher::first_bytes).map(tokio::spawn);
        let (stop, failure) = (self.stop.clone(), self.failure.clone());
        self.tasks.spawn(async move {
            if let Some(status) = program.ended().await {
                if name != X_SERVER.program {
                    sleep(BLAME_AFTER).await;
                }
                let said = timeout(BLAME_AFTER, OptionFuture::from(said)).await;
                let said = said.ok().flatten().and_then(Result::ok).unwrap_or_default();
                let _ = failure.set(format!("{name} {}{}", describe(status), last_words(&said)));
            }
            stop.cancel();
        });
        Ok(output)
    }
}

/// Writes the seat's settings, and clears away the last run's sockets.
fn furnish(programs: &Programs) -> io::Result<Door> {
    let (seat, etc) = (&programs.seat, programs.seat.folder.join(SETTINGS.0));
    fs::create_dir_all(&etc)?;
    fs::set_permissions(&seat.folder, Permissions::from_mode(0o700))?;
    // The folders themselves stay, since a running shell has them mounted.
    for (part, _) in [X_SOCKETS, BUS_SOCKETS] {
        for entry in fs::read_dir(seat.folder.join(part)).into_iter().flatten() {
            fs::remove_file(entry?.path())?;
        }
    }
    let door = Door::new(seat)?;
    let entry = |app: &App| format!("<Program label=\"{0}\">echo {0}</Program>", app.name);
    let installed = programs.config.desktops.apps.iter().filter(|app| app.find().is_some());
    let menu: String = installed.map(entry).collect();
    fs::write(etc.join("cookie"), door.authority())?;
    fs::write(etc.join("bus.xml"), include_str!("bus.xml"))?;
    fs::write(etc.join("jwm.xml"), include_str!("jwm.xml").replace("<!-- apps -->", &menu))?;
    Ok(door)
}

async fn listening(socket: &Path) {
    while tokio::net::UnixStream::connect(socket).await.is_err() {
        sleep(LOOK_EVERY).await;
    }
}

fn check_extensions(x: &RustConnection, desktops: &Desktops) -> io::Result<()> {
    let mut missing = Vec::new();
    for name in EXTENSIONS {
        if x.extension_information(name).map_err(io::Error::other)?.is_none() {
            missing.push(name);
        }
    }
    desktops.known().is_unfit = !missing.is_empty();
    match missing.join(", ") {
        none if none.is_empty() => Ok(()),
        names => Err(io::Error::other(format!(
            "Xvfb lacks the extension {names}. Install a build that has it"
        ))),
    }
}

fn is_managed(x: &RustConnection) -> Result<bool, x11rb::errors::ReplyError> {
    let sign = x.intern_atom(false, b"_NET_SUPPORTING_WM_CHECK")?.reply()?.atom;
    let root = x.setup().roots[0].root;
    Ok(x.get_property(false, root, sign, AtomEnum::WINDOW, 0, 1)?.reply()?.value_len > 0)
}

/// The window manager's menu runs nothing itself: it prints the name that was chosen.
async fn serve_menu(menu: ChildStdout, apps: Arc<Apps>, stop: CancellationToken) {
    let mut menu = BufReader::new(menu);
    let serve = async {
        loop {
            let mut name = String::new();
            let Ok(1..) = (&mut menu).take(MAX_NAME_BYTES).read_line(&mut name).await else {
                return;
            };
            if let Err(why) = apps.launch(name.trim()).await {
                tracing::warn!("{why}");
            }
        }
    };
    stop.run_until_cancelled(serve).await;
}

fn last_words(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    // An X server frames its errors with these marks.
    let said = said.replace("(EE)", "");
    let last = said.lines().map(str::trim).rfind(|line| !line.is_empty());
    last.map(|line| format!(", saying: {line:.COMPLAINT_CHARS$}")).unwrap_or_default()
}
