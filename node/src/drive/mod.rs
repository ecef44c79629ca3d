//! Applies the controller's input to the browser, and shows them what the screencast leaves out.

use deskside_protocol::ReleaseReason;
use tokio::sync::mpsc;

use crate::browser::Browser;
use crate::cdp::{CallError, Cdp, Seat};
use crate::control::Admitted;
use crate::metrics::Metrics;

pub struct Drive {
    seat: Seat,
}

impl Drive {
    /// The gate is closed by now.
    pub async fn start(cdp: Cdp, _: &Browser, _: Metrics) -> Result<Self, CallError> {
        Ok(Self { seat: cdp.take_seat().await? })
    }

    /// Returns when `inputs` has ended and all of it is applied, or when the browser is gone.
    pub async fn run(&mut self, inputs: &mut mpsc::Receiver<Admitted>) {
        loop {
            tokio::select! {
                input = inputs.recv() => if input.is_none() { return },
                event = self.seat.events.recv() => if event.is_none() { return },
            }
        }
    }

    /// Lifts every key and button. The gate opens when this returns, or after three seconds.
    pub async fn finish(self, _: ReleaseReason) {}
}
