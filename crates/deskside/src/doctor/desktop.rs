//! Whether agents can have desktops on this machine.

use deskside_node::Sandbox;
use deskside_protocol::agents::ScreenKind;

use super::Check;
use crate::settings::Settings;

pub fn check(settings: &Settings, sandbox: &Sandbox) -> Check {
    const NAME: &str = "desktop";
    let is_asked_for = settings.screen == Some(ScreenKind::Desktop);
    if let Some(why) = deskside_node::desktop_lacks(sandbox) {
        return match is_asked_for {
            true => Check::fail(NAME, "The agent cannot have its desktop.", why),
            false => Check::ok(NAME, "Agents get a browser, but cannot have a desktop.").note(why),
        };
    }
    let found = "Agents can have desktops.";
    let missing = settings.desktop_apps.iter().filter(|app| app.find().is_none());
    match Vec::from_iter(missing.map(|app| app.name.as_str())).join(", ") {
        none if none.is_empty() => Check::ok(NAME, found),
        names => Check::ok(NAME, found)
            .note(format!("`desktop_apps` names what is not installed: {names}.")),
    }
}
