//! Finds the best mechanism that works here, by running a program in it.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::view::View;
use super::{Guest, Mechanism, Mode, SandboxConfig, landlock};

const SHELL: &str = "/bin/sh";

/// With the reason why there is none better.
pub fn best(config: &SandboxConfig) -> (Mechanism, Option<String>) {
    let why = match (config.mode, bubblewrap()) {
        (Mode::Landlock, _) => "the `sandbox` setting asks for Landlock".to_owned(),
        (_, None) => "bubblewrap is not installed".to_owned(),
        (_, Some(bwrap)) => match try_bubblewrap(&bwrap, config) {
            Ok(()) => return (Mechanism::Bubblewrap(bwrap), None),
            Err(why) => format!("bubblewrap does not work here ({why})"),
        },
    };
    if !landlock::is_wired() {
        return (Mechanism::None, Some(why));
    }
    match run(&Mechanism::Landlock, config, &[]) {
        Ok(()) => (Mechanism::Landlock, Some(why)),
        Err(also) => (Mechanism::None, Some(format!("{why}, and Landlock does not work ({also})"))),
    }
}

fn bubblewrap() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/bin".into()]);
    folders.map(|folder| folder.join("bwrap")).find(|file| file.is_absolute() && file.is_file())
}

fn try_bubblewrap(bwrap: &Path, config: &SandboxConfig) -> Result<(), String> {
    let mechanism = Mechanism::Bubblewrap(bwrap.to_owned());
    if rustix::process::geteuid().is_root() {
        return run(&mechanism, config, &[]);
    }
    // Chromium's own sandbox needs a user namespace inside ours, which AppArmor may forbid.
    let nested = ["--unshare-user", "--bind", "/", "/"].map(OsStr::new);
    run(&mechanism, config, &[&[bwrap.as_os_str()], &nested[..]].concat())
}

/// Runs an empty script in the sandbox, by way of `through`.
fn run(mechanism: &Mechanism, config: &SandboxConfig, through: &[&OsStr]) -> Result<(), String> {
    let program = through.first().map_or(Path::new(SHELL), |&first| Path::new(first));
    let wrapper = (mechanism.wrap(Guest::Browser, || View::of(config, program, &[], None)))
        .map_err(|error| error.to_string())?;
    let mut command = Command::new(&wrapper.words[0]);
    command.args(&wrapper.words[1..]).args(through).args([SHELL, "-c", ":"]);
    let output = command.env_clear().current_dir("/").stdin(Stdio::null()).output();
    let output = output.map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(said.lines().next().map_or_else(|| output.status.to_string(), str::to_owned))
}
