//! A running shell or command, in its agent's sandbox.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::AgentId;
use portable_pty::{Child, MasterPty};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, Interval, interval, timeout};

use super::job::NewJob;
use super::model::Size;
use super::pipes;
use super::pty::{command, on_pty};
use crate::Config;
use crate::launcher::{self, Launch};
use crate::sandbox::{Crew, Family, Signal};

/// Reads that wait for the model. While it is full the program waits, so Ctrl+C shows at once.
const OUTPUT_QUEUE: usize = 4;
const READ_BYTES: usize = 4096;
/// Messages that wait for the program to read them.
const INPUT_QUEUE: usize = 1024;
const JOB_INPUT_QUEUE: usize = 256;
/// A job in the background can keep the terminal open after its shell has gone.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LOOK_AFTER_CLOSING: Duration = Duration::from_millis(20);
const LAST_OUTPUT_WITHIN: Duration = Duration::from_millis(50);
/// A job's output ends once its processes are killed, unless one has got away.
const JOB_OUTPUT_WITHIN: Duration = Duration::from_secs(3);
const END_WITHIN: Duration = Duration::from_secs(1);

/// The program that the `shell` setting names, or else the first of the usual ones.
pub fn find(setting: Option<&Path>) -> Result<PathBuf, String> {
    let usual = if cfg!(windows) { ["powershell.exe", "cmd.exe"] } else { ["bash", "sh"] };
    let names = match setting {
        Some(name) if name == Path::new("off") => return Err("The `shell` setting is off.".into()),
        Some(name) => vec![name],
        None => usual.map(Path::new).to_vec(),
    };
    // The system's own come first, since the sandbox may hide a folder on `PATH`.
    let mut folders = vec![PathBuf::from("/usr/bin"), PathBuf::from("/bin")];
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let mut places = names.iter().flat_map(|name| folders.iter().map(move |at| at.join(name)));
    places.find(|path| path.is_file()).ok_or_else(|| {
        format!("{} was not found. Name a shell in the `shell` setting.", names[0].display())
    })
}

pub enum News {
    Output(Vec<u8>),
    /// With no code, a signal ended it.
    Exit(Option<u32>),
    /// The agent's profile is being reset.
    Evicted,
}

/// Whether typing shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Echo {
    On,
    Off,
    /// The program reads each key, and shows it or not as it likes.
    UpToProgram,
    /// There is no terminal.
    Pipe,
}

/// A process, with its output and its input.
pub struct Spawned {
    pub master: Option<Box<dyn MasterPty + Send>>,
    pub child: Box<dyn Child + Send + Sync>,
    pub reader: Box<dyn Read + Send>,
    pub writer: Box<dyn Write + Send>,
}

/// Dropping it ends the process.
pub struct Shell {
    master: Option<Box<dyn MasterPty + Send>>,
    /// Until it is dropped.
    process: Option<(Box<dyn Child + Send + Sync>, Launch)>,
    /// Of a job.
    family: Option<Arc<Family>>,
    /// Until it is closed.
    input: Option<mpsc::Sender<String>>,
    output: mpsc::Receiver<Vec<u8>>,
    is_closed: bool,
    evicted: Pin<Box<dyn Future<Output = ()> + Send>>,
    look: Interval,
    kill_at: Option<Instant>,
    exit: Option<(Option<u32>, Instant)>,
    /// Kills what a job has left behind.
    sweeping: Option<JoinHandle<()>>,
}

impl Shell {
    pub async fn start(config: &Config, agent: AgentId, size: Size) -> Result<Self, String> {
        let program = find(config.shell.as_deref())?;
        let shell = launcher::shell(config, agent, &program)
            .await
            .and_then(|launch| Self::new(on_pty(command(&program, &launch), size)?, launch, None));
        shell.map_err(|error| format!("{} did not start: {error}.", program.display()))
    }

    pub fn for_job(
        program: &Path,
        mut launch: Launch,
        job: &NewJob,
        crew: &mut Crew,
    ) -> io::Result<Self> {
        let mark = format!("{:032x}", fastrand::u128(..));
        launch.env.push((Family::MARK.into(), mark.clone().into()));
        let spawned = match &job.script {
            Some(script) if !job.has_pty => pipes::spawn(program, &launch, script)?,
            script => {
                let mut command = command(program, &launch);
                // With job control, Ctrl+C reaches the program and not the sandbox around it.
                command.args(script.iter().flat_map(|script| ["-i", "-c", script]));
                on_pty(command, Size::FIRST)?
            }
        };
        let family = spawned.child.process_id().map(|root| Arc::new(Family::new(root, &mark)));
        family.iter().for_each(|family| crew.add(family));
        Self::new(spawned, launch, family)
    }

    fn new(spawned: Spawned, launch: Launch, family: Option<Arc<Family>>) -> io::Result<Self> {
        let Spawned { master, child, reader, mut writer } = spawned;
        let queue = if family.is_some() { JOB_INPUT_QUEUE } else { INPUT_QUEUE };
        let (input, mut typed) = mpsc::channel::<String>(queue);
        let (printed, output) = mpsc::channel(OUTPUT_QUEUE);
        let shell = Self {
            master,
            evicted: Box::pin(launch.evicted()),
            process: Some((child, launch)),
            family,
            input: Some(input),
            output,
            is_closed: false,
            look: interval(LOOK_EVERY),
            kill_at: None,
            exit: None,
            sweeping: None,
        };
        let thread = |name: &str| std::thread::Builder::new().name(name.into());
        thread("pty-read").spawn(move || read(reader, &printed))?;
        thread("pty-write").spawn(move || {
            while typed.blocking_recv().is_some_and(|t| writer.write_all(t.as_bytes()).is_ok()) {}
        })?;
        Ok(shell)
    }

    pub fn has_pty(&self) -> bool {
        self.master.is_some()
    }

    /// Returns whether it was taken.
    pub fn write(&self, text: String) -> bool {
        text.is_empty() || self.input.as_ref().is_some_and(|input| input.try_send(text).is_ok())
    }

    /// On a pipe, does for Enter, Ctrl+C and Ctrl+D what a terminal would.
    pub async fn type_in(&mut self, text: String) -> bool {
        if self.has_pty() {
            return self.write(text);
        }
        let plain = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\x03', '\x04'], "");
        let is_taken = self.write(plain);
        if text.contains('\x04') {
            self.input = None;
        }
        if text.contains('\x03') {
            self.signal(Signal::Interrupt).await;
        }
        is_taken
    }

    pub fn echo(&self) -> Echo {
        let Some(_master) = &self.master else { return Echo::Pipe };
        #[cfg(unix)]
        match _master.get_termios().map(|it| it.local_flags.bits()) {
            Some(flags) if flags & libc::ECHO != 0 => return Echo::On,
            Some(flags) if flags & libc::ICANON != 0 => return Echo::Off,
            _ => {}
        }
        Echo::UpToProgram
    }

    /// Lets a frozen job run, for the person who types into it.
    pub fn thaw(&self) {
        self.family.iter().for_each(|family| family.thaw());
    }

    /// Asks a job to end, and kills it if it does not.
    pub async fn end(&mut self) {
        if self.kill_at.is_none() && self.exit.is_none() {
            self.kill_at = Some(Instant::now() + END_WITHIN);
            self.signal(if self.has_pty() { Signal::HangUp } else { Signal::Terminate }).await;
        }
    }

    fn signal(&self, signal: Signal) -> impl Future + use<> {
        let family = self.family.clone();
        spawn_blocking(move || family.iter().for_each(|family| family.ask(signal)))
    }

    pub fn resize(&self, size: Size) {
        if let Some(Err(error)) = self.master.as_ref().map(|master| master.resize(size.into())) {
            tracing::debug!(%error, "a terminal was not resized");
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> News {
        loop {
            if let Some((code, at)) = self.exit {
                if let Some(sweeping) = &mut self.sweeping {
                    let _ = sweeping.await;
                    self.sweeping = None;
                }
                let (quiet, longest) = match self.family {
                    Some(_) => (JOB_OUTPUT_WITHIN, JOB_OUTPUT_WITHIN),
                    None => (LAST_OUTPUT_WITHIN, LOOK_EVERY),
                };
                let last = timeout(quiet, self.output.recv()).await.ok().flatten();
                let last = last.filter(|_| at.elapsed() < longest);
                return last.map_or(News::Exit(code), News::Output);
            }
            tokio::select! {
                () = &mut self.evicted => return News::Evicted,
                read = self.output.recv(), if !self.is_closed => match read {
                    Some(bytes) => return News::Output(bytes),
                    None => (self.is_closed, self.look) = (true, interval(LOOK_AFTER_CLOSING)),
                },
                _ = self.look.tick() => self.look_for_exit(),
            }
        }
    }

    fn look_for_exit(&mut self) {
        let Some((child, _)) = &mut self.process else { return };
        let status = child.try_wait().ok().flatten();
        let code = status.map(|it| it.signal().is_none().then_some(it.exit_code()));
        self.exit = code.map(|code| (code, Instant::now()));
        let is_overdue = self.kill_at.is_some_and(|at| at <= Instant::now());
        if cfg!(not(unix)) && is_overdue {
            let _ = child.kill();
        }
        if let Some(family) = self.family.clone().filter(|_| code.is_some() || is_overdue) {
            self.sweeping = Some(spawn_blocking(move || family.kill()));
        }
    }
}

impl Drop for Shell {
    /// The launch goes last, since a reset waits for it.
    fn drop(&mut self) {
        let Some((mut child, launch)) = self.process.take().filter(|_| self.exit.is_none()) else {
            return;
        };
        // At once, since a node that is stopping waits for no thread.
        self.family.iter().for_each(|family| family.kill());
        let end = move || {
            let _ = child.kill().and_then(|()| child.wait());
            drop(launch);
        };
        if let Err(error) = std::thread::Builder::new().name("pty-end".into()).spawn(end) {
            tracing::warn!(%error, "a shell could not be ended");
        }
    }
}

fn read(mut reader: Box<dyn Read + Send>, printed: &mpsc::Sender<Vec<u8>>) {
    let mut buffer = [0; READ_BYTES];
    loop {
        match reader.read(&mut buffer) {
            Ok(length @ 1..) if printed.blocking_send(buffer[..length].to_vec()).is_ok() => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}
