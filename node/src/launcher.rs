//! The one way that a node starts a child process.

use std::ffi::OsStr;
use std::process::Stdio;

use tokio::process::Command;

/// A command that sees none of Deskside's settings, and whose process ends with its handle.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"DESKSIDE_") {
            command.env_remove(name);
        }
    }
    // Ctrl+C then reaches the node alone, which stops its children in order.
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    command
}
