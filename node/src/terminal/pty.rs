//! Starts a shell on a pseudo-terminal.

use std::io::{self, Write};
use std::path::Path;

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::model::Size;
use super::shell::Spawned;
use crate::launcher::Launch;

pub fn on_pty(command: CommandBuilder, size: Size) -> io::Result<Spawned> {
    let pty = native_pty_system().openpty(size.into()).map_err(io::Error::other)?;
    let reader = pty.master.try_clone_reader().map_err(io::Error::other)?;
    let writer = writer(&*pty.master)?;
    let child = pty.slave.spawn_command(command).map_err(io::Error::other)?;
    Ok(Spawned { master: Some(pty.master), child, reader, writer })
}

impl From<Size> for PtySize {
    fn from(Size { cols, rows }: Size) -> Self {
        Self { cols, rows, ..Self::default() }
    }
}

pub fn command(program: &Path, launch: &Launch) -> CommandBuilder {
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
