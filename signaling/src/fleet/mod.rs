//! The fleet: how machines join it, what each may do, and the switch that stops them all.

mod code;
pub mod enrol;
mod nodes;
pub mod refusal;
mod stop;

use deskside_arbiter::access::Access;
use deskside_protocol::api::Node;
use deskside_protocol::fleet::{NodeState, Unwatchable};
use deskside_protocol::{Channel, NodeId, OrgId, Role, UserId};
use jiff::Timestamp;
pub use stop::apply_stop;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiError, ApiResult};
use crate::people;
use crate::replicas::{Elsewhere, is_here};
use crate::runs::line;
use crate::storage::{FleetAct, rfc3339};

const MAX_NAME_CHARS: usize = 80;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(nodes::list_nodes))
        .routes(routes!(nodes::list_nodes_for_agent))
        .routes(routes!(nodes::read_node, nodes::change_node, nodes::remove_node))
        .routes(routes!(nodes::revoke_node))
        .routes(routes!(enrol::add_enrolment))
        .routes(routes!(enrol::read_enrolment))
        .routes(routes!(stop::read_fleet))
        .routes(routes!(stop::stop_fleet, stop::resume_fleet))
}

/// Refuses an agent's new call while the fleet is stopped, or its node takes no new work.
pub async fn admit_agent(app: &App, org: OrgId, node: impl Into<Option<NodeId>>) -> ApiResult<()> {
    let state = match node.into() {
        Some(node) => app.store.node(org, node).await?.map(|record| record.node.state),
        None => None,
    };
    let stop = app.store.fleet_stop(org).await?;
    refusal::of_new_work(stop.as_ref(), state.unwrap_or(NodeState::Active)).map_or(Ok(()), Err)
}

/// A node that this person may see, as they see it.
pub async fn find(app: &App, who: &SignedIn, id: NodeId) -> ApiResult<Node> {
    let record = app.store.node(who.org, id).await?.ok_or_else(|| ApiError::not_found("node"))?;
    let elsewhere = Elsewhere::nodes(app, [id]).await;
    let node =
        as_seen_by(app, &elsewhere, record.node, who.person.id, people::role(app, who).await?);
    if !is_visible(&node) {
        let detail = "This computer's policy leaves you out. Ask its owner to let you watch.";
        return Err(forbidden(detail).with_policy(node.watch_policy.max(node.control_policy)));
    }
    Ok(node)
}

/// Adds what only the node's desk knows, and what follows from it.
pub fn with_presence(app: &App, elsewhere: &Elsewhere, node: &mut Node) {
    let (heard_at, report) = match elsewhere.nodes.get(&node.id) {
        Some((heard_at, report)) => (Some(*heard_at), report.clone()),
        None if is_here(app, node.id) => {
            let desk = app.desks.of(node.id);
            (desk.heard_at(), desk.report())
        }
        None => (None, None),
    };
    if let Some(heard) = heard_at {
        node.online = true;
        node.last_seen_at = Some(rfc3339(heard));
    }
    if let Some(report) = report {
        (node.capabilities, node.clock) = (Some(report.capabilities), report.clock);
    }
    [node.screen, node.terminal] = [Channel::Screen, Channel::Terminal]
        .map(|on| Unwatchable::of(on, node.state, node.online, node.capabilities.as_ref()));
}

pub fn ids_of(nodes: &[Node]) -> Vec<NodeId> {
    nodes.iter().map(|node| node.id).collect()
}

fn as_seen_by(app: &App, elsewhere: &Elsewhere, mut node: Node, user: UserId, role: Role) -> Node {
    with_presence(app, elsewhere, &mut node);
    let access =
        Access { owner: node.owner_id, watch: node.watch_policy, control: node.control_policy };
    node.may_watch = access.may_watch(user, role).is_ok();
    node.may_control = access.may_control(user, role).is_ok();
    node.may_manage = user == node.owner_id || role != Role::Member;
    node
}

fn is_visible(node: &Node) -> bool {
    node.may_watch || node.may_manage
}

fn act_of(who: &SignedIn) -> FleetAct {
    FleetAct { org: who.org, by: who.person.clone(), at: Timestamp::now() }
}

fn node_name(name: String) -> ApiResult<String> {
    line("name", Some(name), MAX_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the computer is called."))
}

/// Runs to its end even if the caller hangs up, so that what is written down is also carried out.
pub async fn to_the_end<T: Send + 'static>(
    app: &App,
    work: impl Future<Output = ApiResult<T>> + Send + 'static,
) -> ApiResult<T> {
    app.tasks.spawn(work).await.map_err(ApiError::internal)?
}
