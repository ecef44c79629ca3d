//! Starts a command with pipes in place of a terminal.

use std::io;
use std::path::Path;
use std::process::Command;

use super::shell::Spawned;
use crate::launcher::Launch;

/// Its output and its errors share one pipe, and so keep their order.
pub fn spawn(program: &Path, launch: &Launch, script: &str) -> io::Result<Spawned> {
    let ((reader, output), (input, writer)) = (io::pipe()?, io::pipe()?);
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).args(["-c", script]).current_dir(&launch.cwd);
    command.env_clear().envs(launch.env.clone()).env("SHELL", program);
    command.envs([("TERM", "dumb"), ("PAGER", "cat")]);
    if cfg!(target_os = "linux") {
        command.env("LANG", "C.UTF-8");
    }
    command.stdin(input).stdout(output.try_clone()?).stderr(output);
    #[cfg(unix)]
    leave_session(&mut command);
    let child = Box::new(command.spawn()?);
    Ok(Spawned { master: None, child, reader: Box::new(reader), writer: Box::new(writer) })
}

/// The command could otherwise type into the terminal that the node was started from.
#[cfg(unix)]
#[allow(unsafe_code)]
fn leave_session(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: both calls are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // A node that was started in the background ignores this, and so would its children.
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
        });
    }
}
