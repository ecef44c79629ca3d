use super::{Platform, folder, under};

pub const PLATFORM: Platform = Platform {
    name: || "Windows".into(),
    browsers: || {
        under(&["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(folder), BROWSERS)
    },
    own_browsers: || under(&[folder("LOCALAPPDATA")], PROFILES),
    data_folder: || folder("LOCALAPPDATA"),
};

const PROFILES: &[&str] =
    &[r"Google\Chrome\User Data", r"Microsoft\Edge\User Data", r"Chromium\User Data"];
const BROWSERS: &[&str] = &[
    r"Chromium\Application\chrome.exe",
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];
