//! Prepares an agent's profile folder.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};

use crate::cdp::{DOWNLOADS, FileRoot};

/// Sets the preferences that the node relies on, and keeps the rest.
pub fn prepare(profile: &Path, root: &FileRoot, in_a_window: bool) -> io::Result<()> {
    let file = profile.join("Default").join("Preferences");
    // The browser could have left a link for the node to follow out of the sandbox.
    for path in [profile.join("Default"), file.clone(), file.with_extension("new")] {
        if path.is_symlink() {
            fs::remove_file(path)?;
        }
    }
    fs::create_dir_all(profile.join("Default"))?;
    let kept = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut preferences = kept.unwrap_or_default();
    let downloads = root.path().join(DOWNLOADS).to_string_lossy().into_owned();
    let wanted = json!({
        "download": { "default_directory": downloads, "prompt_for_download": false },
        "savefile": { "default_directory": downloads },
        // What a person types must not be offered to the agent later.
        "credentials_enable_service": false,
        "autofill": { "profile_enabled": false, "credit_card_enabled": false },
        // A prerendered page would run unseen.
        "net": { "network_prediction_options": 2 },
        // The browser is never frozen, so a page that shared the screen would see a take-over.
        "hardware": { "screen_capture_enabled": !in_a_window },
        "profile": { "exit_type": "Normal" },
    });
    merge(&mut preferences, wanted);
    let draft = file.with_extension("new");
    fs::write(&draft, preferences.to_string())?;
    fs::rename(draft, file)
}

/// Removes the lock of a browser that died under another host name, as in a replaced container.
/// The data folder's own lock keeps a second node away.
pub fn unlock(profile: &Path) {
    for name in ["SingletonLock", "SingletonSocket", "SingletonCookie"] {
        let _ = fs::remove_file(profile.join(name));
    }
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (name, value) in from {
                merge(into.entry(name).or_insert(Value::Null), value);
            }
        }
        (into, from) => *into = from,
    }
}
