//! This machine's own screen, on a system that has no X server to lend.

use std::convert::Infallible;
use std::future::pending;
use std::path::Path;

#[derive(Clone, Default)]
pub struct OwnScreen(bool);

impl OwnScreen {
    pub fn new(is_lent: bool, _: &Path) -> Self {
        Self(is_lent)
    }

    pub(crate) fn is_offered(&self) -> bool {
        false
    }

    pub(crate) async fn reach(&self) {
        if self.0 {
            tracing::error!("cannot lend this machine's screen: that needs Linux with X11");
        }
    }

    pub(crate) async fn keep(&self) -> Infallible {
        pending().await
    }

    pub(crate) async fn stopped(&self) -> String {
        pending().await
    }
}
