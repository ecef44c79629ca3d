//! What differs between Linux, macOS and Windows, and what this machine can do.
//!
//! Each system is plain code that is chosen when the node runs, so all three compile everywhere.

mod linux;
mod load;
mod macos;
mod windows;

use std::path::PathBuf;
use std::sync::LazyLock;

use deskside_protocol::fleet::Capabilities;

pub(crate) use self::load::{host_name, load};
use crate::{Config, find_browser};

pub struct Platform {
    /// What people call this system.
    name: fn() -> String,
    /// Where Chromium, Chrome and Edge are installed, best first.
    pub browsers: fn() -> Vec<PathBuf>,
    /// Where Chrome, Edge and Chromium keep this user's profiles, best first.
    pub own_browsers: fn() -> Vec<PathBuf>,
    /// Where a program keeps this user's data.
    pub data_folder: fn() -> Option<PathBuf>,
}

pub fn current() -> &'static Platform {
    match std::env::consts::OS {
        "macos" => &macos::PLATFORM,
        "windows" => &windows::PLATFORM,
        _ => &linux::PLATFORM,
    }
}

/// Looks again on each call, so that a browser which is installed or removed is noticed.
pub(crate) fn capabilities(config: &Config, terminal: bool) -> Capabilities {
    static SYSTEM: LazyLock<String> = LazyLock::new(|| (current().name)());
    let in_kubernetes = config.cluster && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
    Capabilities {
        attended: config.attend,
        cluster: config.cluster,
        browser: find_browser(&config.browser).is_ok(),
        // The browser is headless.
        display: true,
        terminal,
        desktop: crate::Desktops::are_offered(config),
        own_screen: config.own_screen.is_offered(),
        own_browser: config.browser.own,
        containers: crate::container::is_offered(config),
        isolation: config.sandbox.isolation(),
        system: if in_kubernetes { "Kubernetes".into() } else { SYSTEM.clone() },
        version: env!("CARGO_PKG_VERSION").into(),
    }
}

/// Hands freed memory back to the system. glibc keeps it in the arena of the thread that used it, so
/// encoders that come and go would leave their pictures' worth in one arena after another.
#[allow(unsafe_code)]
pub(crate) fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena itself.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The folder that an environment variable names.
fn folder(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

/// Each of `places` under each of `bases` that this machine has.
fn under(bases: &[Option<PathBuf>], places: &[&str]) -> Vec<PathBuf> {
    let each = |place| bases.iter().flatten().map(move |base| base.join(place));
    places.iter().flat_map(each).collect()
}
