//! Finds Chromium, Chrome or Edge.

use std::env;
use std::path::{Path, PathBuf};

use crate::BrowserConfig;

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
const LINUX: &[&str] = &[
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    "/snap/bin/chromium",
];
const MACOS: &[&str] = &[
    "Applications/Chromium.app/Contents/MacOS/Chromium",
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
const WINDOWS: &[&str] = &[
    r"Chromium\Application\chrome.exe",
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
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
            let is_name = given.components().count() == 1;
            let found = is_name.then(|| on_path(given)).flatten();
            let as_path = || std::path::absolute(given).ok().filter(|path| runnable(path));
            found.or_else(as_path).ok_or_else(|| NoBrowser::NotThere(given.clone()))
        }
        None => (NAMES.iter().find_map(|name| on_path(Path::new(name))))
            .or_else(|| usual_places().into_iter().find(|path| runnable(path)))
            .ok_or(NoBrowser::NoneInstalled),
    }
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let name = match name.extension() {
        None => name.with_extension(env::consts::EXE_EXTENSION),
        Some(_) => name.to_owned(),
    };
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| runnable(path))
}

fn usual_places() -> Vec<PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from);
    let (bases, places) = match env::consts::OS {
        "macos" => (vec![Some("/".into()), folder("HOME")], MACOS),
        "windows" => {
            (["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(folder).to_vec(), WINDOWS)
        }
        _ => (vec![Some("/".into())], LINUX),
    };
    places
        .iter()
        .flat_map(|place| bases.iter().flatten().map(move |base| base.join(place)))
        .collect()
}

fn runnable(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}
