//! Finds Chromium, Chrome or Edge.

use std::env;
use std::path::{Path, PathBuf};

use crate::{BrowserConfig, platform};

const NAMES: &[&str] = &[
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
];

#[derive(Debug, thiserror::Error)]
pub enum NoBrowser {
    #[error(
        "the browser setting names {}, which is not a program that can be run. Give the path of \
         Chromium, Chrome or Edge, or remove the setting to look in the usual places",
        .0.display()
    )]
    NotThere(PathBuf),
    #[error(
        "no browser was found on PATH or in the usual places. Install Chromium, Chrome or Edge, or \
         give its path in the browser setting (DESKSIDE_BROWSER)"
    )]
    NoneInstalled,
}

pub fn find(config: &BrowserConfig) -> Result<PathBuf, NoBrowser> {
    match &config.program {
        Some(given) => {
            let as_path = || std::path::absolute(given).ok().filter(|path| runnable(path));
            locate(given).or_else(as_path).ok_or_else(|| NoBrowser::NotThere(given.clone()))
        }
        None => (NAMES.iter().find_map(|name| on_path(Path::new(name))))
            .or_else(|| (platform::current().browsers)().into_iter().find(|path| runnable(path)))
            .ok_or(NoBrowser::NoneInstalled),
    }
}

/// The program with this name on `PATH`, or at this absolute path.
pub fn locate(given: &Path) -> Option<PathBuf> {
    match given.components().count() {
        1 => on_path(given),
        _ => (given.is_absolute() && runnable(given)).then(|| given.to_owned()),
    }
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let name = match name.extension() {
        None => name.with_extension(env::consts::EXE_EXTENSION),
        Some(_) => name.to_owned(),
    };
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| runnable(path))
}

fn runnable(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}
