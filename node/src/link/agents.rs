//! Carries out the server's orders about one agent.

use std::sync::Arc;

use deskside_protocol::AgentId;
use deskside_protocol::agents::AgentOrder;
use deskside_protocol::files::FileRequest;
use deskside_protocol::request::Actor;
use deskside_protocol::tools::Part;

use super::Link;
use crate::files;
use crate::tools::{self, Computer};

impl Link<'_> {
    pub(super) fn obey_for(&mut self, agent: AgentId, order: AgentOrder) {
        let outcome = match order {
            AgentOrder::Configure { options, paused, screen } => {
                self.browsers.configure(agent, options, paused, screen)
            }
            AgentOrder::Wake => self.browsers.of(agent).map(drop),
            AgentOrder::Restart => self.browsers.restart(agent),
            AgentOrder::Sleep => return self.browsers.dismiss(agent),
            AgentOrder::Leave => {
                self.computers.remove(&agent);
                self.publishing.terminals.close(agent);
                return self.browsers.dismiss(agent);
            }
            AgentOrder::Tools { tunnel } => self.browsers.peek(agent).map(|browser| {
                let computer = self.computers.entry(agent).or_insert_with(|| {
                    let (config, terminals) =
                        (self.config.clone(), self.publishing.terminals.clone());
                    let (halt, memory) = (self.halt.subscribe(), Default::default());
                    Arc::new(Computer { config, agent, browser, terminals, halt, memory })
                });
                tokio::spawn(tools::serve(computer.clone(), tunnel));
            }),
            AgentOrder::Files { tunnel, request, by_agent } => {
                let browser = self.browsers.peek(agent);
                if matches!(request, FileRequest::Put { .. } | FileRequest::Delete { .. }) {
                    let who = if by_agent { Actor::Agent } else { Actor::Person };
                    self.config.sandbox.presence.note(agent, who, Part::Files);
                }
                tokio::spawn(files::serve(
                    self.config.clone(),
                    agent,
                    tunnel,
                    request,
                    browser,
                    by_agent,
                ));
                return;
            }
        };
        if let Err(why) = outcome {
            tracing::warn!(%agent, "{why}");
        }
    }
}
