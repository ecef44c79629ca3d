//! What keeps agents apart on this machine.

use deskside_node::Sandbox;
use deskside_protocol::profile::Isolation;

use super::Check;

pub fn check(sandbox: &Sandbox) -> Check {
    const NAME: &str = "isolation";
    let advice = match cfg!(target_os = "linux") {
        true => "Install bubblewrap, allow user namespaces, and leave `sandbox` at `auto`.",
        false => "Give each agent that you do not trust a computer of its own.",
    };
    let found = match sandbox.isolation() {
        Isolation::Full => return Check::ok(NAME, "bubblewrap confines each browser and shell."),
        Isolation::Partial => "Landlock closes agents' files, but their command lines are visible",
        Isolation::None => "Nothing confines browsers and shells",
    };
    Check::warn(NAME, format!("{found}: {}.", sandbox.shortfall().unwrap_or_default()), advice)
}
