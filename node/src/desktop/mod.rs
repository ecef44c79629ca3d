//! A whole screen for an agent: an X display of its own, or this machine's.
//!
//! A `session` runs the X server, the bus and the window manager, each in a sandbox of its own.
//! They and the agent's programs meet at the agent's `seat`. The rest of the node has the [`Display`].

#[cfg(not(target_os = "linux"))]
mod absent;
#[cfg(target_os = "linux")]
mod apps;
#[cfg(target_os = "linux")]
pub mod capture;
#[cfg(target_os = "linux")]
mod display;
#[cfg(target_os = "linux")]
pub mod input;
mod list;
#[cfg_attr(not(target_os = "linux"), path = "machine/elsewhere.rs")]
mod machine;
mod needs;
#[cfg(target_os = "linux")]
mod programs;
mod seat;
#[cfg(target_os = "linux")]
mod session;

#[cfg(not(target_os = "linux"))]
pub use self::absent::{Display, Session};
pub use self::list::App;
pub use self::machine::OwnScreen;
pub use self::needs::lacks;
pub use self::seat::Desktops;
#[cfg(target_os = "linux")]
pub use self::{apps::AppState, display::Display, session::Session};
