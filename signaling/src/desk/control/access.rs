//! The node's policies. The desk reads and changes them, so that no one slips in during a change.

use deskside_arbiter::access::Access;
use deskside_arbiter::control;
use deskside_protocol::api::{Node, Policies};
use deskside_protocol::{CloseReason, OrgId, Policy, ProblemCode};

use crate::desk::Watcher;
use crate::desk::external::External;
use crate::desk::sessions::Session;
use crate::desk::task::State;
use crate::http::{ApiError, ApiResult};
use crate::storage::NodeRecord;

impl State {
    /// The one place that decides who may watch.
    pub async fn may_watch(&mut self, watcher: &Watcher) -> ApiResult<()> {
        let access = match self.access {
            Some(access) => access,
            None => {
                let access = access_of(&self.read_node(watcher.org).await?);
                self.enforce(access).await;
                access
            }
        };
        if self.external.as_ref().is_some_and(|external| external.agent != watcher.agent) {
            let detail = "This external screen is another agent's. Watch it through that agent.";
            return Err(ApiError::new(ProblemCode::NotFound, detail));
        }
        access.may_watch(watcher.person.id, watcher.role).map_err(|policy| {
            let detail = match policy {
                Policy::Owner => "Only this computer's owner may watch it.",
                _ => "Only this computer's owner and the organization's admins may watch it.",
            };
            ApiError::new(ProblemCode::Forbidden, detail).with_policy(policy)
        })
    }

    pub async fn set_policies(&mut self, org: OrgId, policies: Policies) -> ApiResult<Node> {
        let mut record = self.read_node(org).await?;
        self.services.store.set_policies(org, self.node, &policies).await?;
        let node = &mut record.node;
        node.watch_policy = policies.watch_policy.unwrap_or(node.watch_policy);
        node.control_policy = policies.control_policy.unwrap_or(node.control_policy);
        tracing::info!(watch = %node.watch_policy, control = %node.control_policy, "policies set");
        self.enforce(access_of(&record)).await;
        Ok(record.node)
    }

    pub async fn read_node(&mut self, org: OrgId) -> ApiResult<NodeRecord> {
        let record = self.services.store.node(org, self.node).await?;
        let record = record.ok_or_else(|| ApiError::not_found("node"))?;
        self.org = Some(org);
        if let Some(agent) = record.node.external_agent_id {
            self.external.get_or_insert_with(|| External::new(agent));
        }
        Ok(record)
    }

    /// For when the node may have a new owner.
    pub async fn reload_access(&mut self) {
        let Some(org) = self.org else { return };
        match self.read_node(org).await {
            Ok(record) => self.enforce(access_of(&record)).await,
            // The next person who asks to watch has it read again.
            Err(_) => self.access = None,
        }
    }

    async fn enforce(&mut self, access: Access) {
        self.access = Some(access);
        self.note_control(control::Event::Access(access)).await;
        self.close_barred().await;
    }

    pub async fn close_barred(&mut self) {
        let Some(access) = self.access else { return };
        let barred = |open: &Session| access.may_watch(open.person.id, open.role).is_err();
        self.close_sessions(barred, CloseReason::AccessRevoked).await;
    }
}

pub fn access_of(NodeRecord { owner, node, .. }: &NodeRecord) -> Access {
    Access { owner: *owner, watch: node.watch_policy, control: node.control_policy }
}
