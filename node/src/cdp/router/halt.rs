//! Refuses a client's commands while the fleet is stopped or the node is paused.
//!
//! Nobody is at the browser then, so unlike the gate this hides nothing: events still pass.

use super::Router;
use super::pause::Gate;
use crate::cdp::gate::Kind;
use crate::cdp::message::Command;
use crate::cdp::sessions::ClientId;

impl Router {
    pub fn halt(&mut self, client: ClientId, why: Option<String>) {
        let Some(halted) = self.clients.get_mut(&client) else { return };
        let is_lifted = halted.halt.is_some() && why.is_none();
        halted.halt = why;
        // A closed gate does this when it opens.
        if is_lifted && self.gate == Gate::Open {
            self.catch_up(client);
        }
    }

    /// The reply to a command that the halt refuses.
    pub(super) fn refuse_if_halted(
        &mut self,
        client: ClientId,
        session: &str,
        command: &Command,
    ) -> Option<String> {
        let why = self.clients.get(&client)?.halt.as_deref()?;
        let (kind, session) = (Kind::of(&command.method), self.sessions.get_mut(session)?);
        match kind {
            // A client gives up for good a new page that it could not set up.
            Kind::SetUp if session.is_new() => return None,
            Kind::Script => session.memory.script_refused(),
            _ => {}
        }
        self.metrics.refused.inc();
        Some(kind.refusal(command.id, command.session(), why))
    }
}
