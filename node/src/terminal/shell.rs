//! A shell on a pseudo-terminal, in its agent's sandbox.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::time::Duration;

use deskside_protocol::AgentId;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, interval, timeout};

use super::model::Size;
use crate::Config;
use crate::launcher::{self, Launch};

/// Reads that wait for the model. While it is full the program waits, so Ctrl+C shows at once.
const OUTPUT_QUEUE: usize = 4;
const READ_BYTES: usize = 4096;
/// Messages that wait for the program to read them.
const INPUT_QUEUE: usize = 1024;
/// A job in the background can keep the terminal open after its shell has gone.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LOOK_AFTER_CLOSING: Duration = Duration::from_millis(20);
const LAST_OUTPUT_WITHIN: Duration = Duration::from_millis(50);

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

/// Dropping it ends the process.
pub struct Shell {
    master: Box<dyn MasterPty + Send>,
    /// Until it is dropped.
    process: Option<(Box<dyn Child + Send + Sync>, Launch)>,
    input: mpsc::Sender<String>,
    output: mpsc::Receiver<Vec<u8>>,
    is_closed: bool,
    evicted: Pin<Box<dyn Future<Output = ()> + Send>>,
    look: Interval,
    exit: Option<(Option<u32>, Instant)>,
}

impl Shell {
    pub async fn start(config: &Config, agent: AgentId, size: Size) -> Result<Self, String> {
        let program = find(config.shell.as_deref())?;
        let launch = launcher::shell(config, agent, &program).await;
        let shell = launch.and_then(|launch| Self::spawn(&program, launch, size));
        shell.map_err(|error| format!("{} did not start: {error}.", program.display()))
    }

    fn spawn(program: &Path, launch: Launch, size: Size) -> io::Result<Self> {
        let pty = native_pty_system().openpty(size.into()).map_err(io::Error::other)?;
        let reader = pty.master.try_clone_reader().map_err(io::Error::other)?;
        let mut writer = writer(&*pty.master)?;
        let (input, mut typed) = mpsc::channel::<String>(INPUT_QUEUE);
        let (printed, output) = mpsc::channel(OUTPUT_QUEUE);
        let thread = |name: &str| std::thread::Builder::new().name(name.into());
        thread("pty-read").spawn(move || read(reader, &printed))?;
        thread("pty-write").spawn(move || {
            while typed.blocking_recv().is_some_and(|t| writer.write_all(t.as_bytes()).is_ok()) {}
        })?;
        let child = pty.slave.spawn_command(command(program, &launch)).map_err(io::Error::other)?;
        Ok(Self {
            master: pty.master,
            evicted: Box::pin(launch.evicted()),
            process: Some((child, launch)),
            input,
            output,
            is_closed: false,
            look: interval(LOOK_EVERY),
            exit: None,
        })
    }

    pub fn write(&self, text: String) {
        if !text.is_empty() && self.input.try_send(text).is_err() {
            tracing::debug!("a shell takes no more input");
        }
    }

    pub fn resize(&self, size: Size) {
        if let Err(error) = self.master.resize(size.into()) {
            tracing::debug!(%error, "a terminal was not resized");
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> News {
        loop {
            if let Some((code, at)) = self.exit {
                let last = timeout(LAST_OUTPUT_WITHIN, self.output.recv()).await.ok().flatten();
                let last = last.filter(|_| at.elapsed() < LOOK_EVERY);
                return last.map_or(News::Exit(code), News::Output);
            }
            tokio::select! {
                () = &mut self.evicted => return News::Evicted,
                read = self.output.recv(), if !self.is_closed => match read {
                    Some(bytes) => return News::Output(bytes),
                    None => (self.is_closed, self.look) = (true, interval(LOOK_AFTER_CLOSING)),
                },
                _ = self.look.tick() => {
                    let status = self.process.as_mut().and_then(|(child, _)| child.try_wait().ok()?);
                    let code = status.map(|s| s.signal().is_none().then_some(s.exit_code()));
                    self.exit = code.map(|code| (code, Instant::now()));
                }
            }
        }
    }
}

impl Drop for Shell {
    /// The launch goes last, since a reset waits for it.
    fn drop(&mut self) {
        let Some((mut child, launch)) = self.process.take().filter(|_| self.exit.is_none()) else {
            return;
        };
        let end = move || {
            let _ = child.kill().and_then(|()| child.wait());
            drop(launch);
        };
        if let Err(error) = std::thread::Builder::new().name("pty-end".into()).spawn(end) {
            tracing::warn!(%error, "a shell could not be ended");
        }
    }
}

impl From<Size> for PtySize {
    fn from(Size { cols, rows }: Size) -> Self {
        Self { cols, rows, ..Self::default() }
    }
}

fn command(program: &Path, launch: &Launch) -> CommandBuilder {
    let mut command = CommandBuilder::new(&launch.program);
    command.args(&launch.args);
    command.cwd(&launch.cwd);
    command.env_clear();
    for (name, value) in &launch.env {
        command.env(name, value);
    }
    command.env("SHELL", program);
    // History would keep a typed secret in the file root, where the agent reads it.
    let fixed = [
        ("TERM", "xterm-256color"),
        ("COLORTERM", "truecolor"),
        ("COLORFGBG", "15;0"),
        ("HISTFILE", "/dev/null"),
    ];
    fixed.into_iter().for_each(|(name, value)| command.env(name, value));
    if cfg!(target_os = "linux") {
        command.env("LANG", "C.UTF-8");
    }
    // Merely watching must not run a start-up file that the agent wrote.
    if program.ends_with("bash") {
        command.arg("--norc");
        command.env("INPUTRC", "/etc/inputrc");
        command.env("PS1", r"\[\e[32m\]\u@\h\[\e[m\]:\[\e[34m\]\w\[\e[m\]\$ ");
    }
    command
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

/// portable-pty's own writer types a newline when it is dropped, which runs a half-typed line.
#[cfg(unix)]
#[allow(unsafe_code)]
fn writer(master: &dyn MasterPty) -> io::Result<Box<dyn Write + Send>> {
    let descriptor = master.as_raw_fd().ok_or(io::ErrorKind::Unsupported)?;
    // SAFETY: `master` keeps the descriptor open while it is borrowed.
    let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    Ok(Box::new(std::fs::File::from(borrowed.try_clone_to_owned()?)))
}

#[cfg(not(unix))]
fn writer(master: &dyn MasterPty) -> io::Result<Box<dyn Write + Send>> {
    master.take_writer().map_err(io::Error::other)
}
