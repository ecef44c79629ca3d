//! bubblewrap's command line for a view.

use std::ffi::OsString;
use std::path::Path;

use super::Guest;
use super::view::{Access, View};

/// The network is shared: an agent needs it, and so do the sites that it tests on loopback.
const ALWAYS: &str = "--unshare-user-try --unshare-pid --unshare-ipc --die-with-parent \
                      --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp --tmpfs /var/tmp";
/// Root may write to these by owning them, with no capability, and bubblewrap leaves them open.
const KERNEL_CONTROLS: &[&str] = &["/proc/sys", "/proc/sysrq-trigger"];

pub fn words(bwrap: &Path, guest: Guest, view: &View) -> Vec<OsString> {
    let mut words = vec![OsString::from(bwrap)];
    words.extend(ALWAYS.split_whitespace().map(OsString::from));
    let mut add = |option: &str, paths: &[&Path]| {
        words.push(option.into());
        words.extend(paths.iter().map(OsString::from));
    };
    // A shell has a terminal of its own. A browser would have the node's.
    if guest == Guest::Browser {
        add("--new-session", &[]);
    }
    for control in KERNEL_CONTROLS.iter().map(Path::new) {
        add("--ro-bind-try", &[control, control]);
    }
    for (path, access) in &view.rules {
        match access {
            Access::Read => add("--ro-bind", &[path, path]),
            Access::Write => add("--bind", &[path, path]),
            Access::Hide if path.is_dir() => add("--tmpfs", &[path]),
            Access::Hide => add("--ro-bind", &[Path::new("/dev/null"), path]),
        }
    }
    for (name, real) in &view.links {
        add("--symlink", &[real, name]);
    }
    for (real, place, access) in &view.mounts {
        add(if *access == Access::Write { "--bind" } else { "--ro-bind" }, &[real, place]);
    }
    if let Some(name) = view.host_name {
        add("--unshare-uts", &[]);
        add("--hostname", &[Path::new(name)]);
    }
    add("--remount-ro", &[Path::new("/")]);
    add("--", &[]);
    words
}
