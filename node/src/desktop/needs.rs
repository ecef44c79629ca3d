//! What a machine must have to run desktops.

use std::path::{Path, PathBuf};

use deskside_protocol::profile::Isolation;

use crate::Sandbox;

pub const NOT_LINUX: &str = "Desktops need Linux.";

/// A program that every desktop runs.
#[derive(Clone, Copy)]
pub struct Part {
    pub program: &'static str,
    /// As Debian names it.
    package: &'static str,
}

pub const X_SERVER: Part = Part { program: "Xvfb", package: "xvfb" };
pub const BUS: Part = Part { program: "dbus-daemon", package: "dbus-daemon" };
pub const REGISTRY: Part = Part { program: "at-spi2-registryd", package: "at-spi2-core" };
pub const WINDOW_MANAGER: Part = Part { program: "jwm", package: "jwm" };

/// Where distributions keep the registry, which is not on `PATH`.
const HELPERS: [&str; 4] =
    ["/usr/libexec", "/usr/lib", "/usr/lib/at-spi2-core", "/usr/libexec/at-spi2"];

impl Part {
    pub fn find(self) -> Option<PathBuf> {
        let elsewhere = HELPERS.iter().map(|folder| Path::new(folder).join(self.program));
        [self.program.into()]
            .into_iter()
            .chain(elsewhere)
            .find_map(|it| crate::browser::locate(&it))
    }
}

/// Why this machine cannot run a desktop, and the way out.
pub fn lacks(sandbox: &Sandbox) -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some(NOT_LINUX.into());
    }
    let missing = [X_SERVER, BUS, REGISTRY, WINDOW_MANAGER].into_iter();
    let (programs, packages): (Vec<_>, Vec<_>) =
        missing.filter(|part| part.find().is_none()).map(|it| (it.program, it.package)).unzip();
    let install = (!programs.is_empty()).then(|| {
        let (programs, packages) = (programs.join(", "), packages.join(" "));
        format!("Desktops need {programs}. On Debian: `apt install {packages}`.")
    });
    // X programs look for their server in `/tmp`, which only bubblewrap gives each agent to itself.
    let confine = (sandbox.isolation() != Isolation::Full).then(|| {
        let why = sandbox.shortfall().unwrap_or("there is no sandbox");
        format!("Desktops need bubblewrap to keep them apart, but {why}.")
    });
    [install, confine].into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}
