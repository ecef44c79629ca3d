use super::{Platform, folder, under};

pub const PLATFORM: Platform = Platform {
    name: || "Windows".into(),
    browsers: || {
        under(&["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(folder), BROWSERS)
    },
    data_folder: || folder("LOCALAPPDATA"),
};

const BROWSERS: &[&str] = &[
    r"Chromium\Application\chrome.exe",
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];
