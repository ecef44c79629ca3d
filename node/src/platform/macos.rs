use super::{Platform, folder, under};

pub const PLATFORM: Platform = Platform {
    name: || "macOS".into(),
    browsers: || under(&[Some("/".into()), folder("HOME")], BROWSERS),
    own_browsers: || {
        let support = folder("HOME").map(|home| home.join("Library/Application Support"));
        under(&[support], &["Google/Chrome", "Microsoft Edge", "Chromium"])
    },
    data_folder: || Some(std::env::home_dir()?.join("Library/Application Support")),
};

const BROWSERS: &[&str] = &[
    "Applications/Chromium.app/Contents/MacOS/Chromium",
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
