//! What lists show of nodes whose home is another replica. It is asked for, never polled.

use std::collections::HashMap;

use deskside_protocol::agents::BrowserState;
use deskside_protocol::{AgentId, NodeId, OrgId};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{is_here, wire};
use crate::app::{App, AppState};
use crate::desk::{Presence, Report};
use crate::http::Json;

pub(super) const PATH: &str = "/replica/sight";

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    nodes: Vec<NodeId>,
    /// Asks about this organization's agents too.
    agents_of: Option<OrgId>,
}

/// The nodes of a replica that does not answer count as offline.
#[derive(Default, Serialize, Deserialize)]
pub struct Elsewhere {
    /// Those that are online: when each was last heard, and what it has said of itself.
    pub nodes: HashMap<NodeId, (Timestamp, Option<Report>)>,
    pub browsers: HashMap<NodeId, HashMap<AgentId, BrowserState>>,
    pub presence: Vec<(NodeId, HashMap<AgentId, Presence>)>,
}

impl Elsewhere {
    pub async fn nodes(app: &App, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self::ask(app, nodes, None).await
    }

    /// Also these nodes' browsers, and who is at any of the organization's computers.
    pub async fn agents(app: &App, org: OrgId, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self::ask(app, nodes, Some(org)).await
    }

    async fn ask(
        app: &App,
        nodes: impl IntoIterator<Item = NodeId>,
        agents_of: Option<OrgId>,
    ) -> Self {
        let mut all = Self::default();
        let nodes: Vec<_> = nodes.into_iter().filter(|&node| !is_here(app, node)).collect();
        if nodes.is_empty() && agents_of.is_none() {
            return all;
        }
        for one in wire::ask_all::<Self>(app, PATH, &Question { nodes, agents_of }).await {
            all.nodes.extend(one.nodes);
            all.browsers.extend(one.browsers);
            all.presence.extend(one.presence);
        }
        all
    }
}

pub(super) async fn answer(app: AppState, Json(question): Json<Question>) -> Json<Elsewhere> {
    let Question { nodes, agents_of } = question;
    let (mut seen, mut online) = (Elsewhere::default(), Vec::new());
    for node in nodes.into_iter().filter(|&node| is_here(&app, node)) {
        let desk = app.desks.of(node);
        if let Some(heard_at) = desk.heard_at() {
            seen.nodes.insert(node, (heard_at, desk.report()));
            online.push(async move { Some((node, desk.browsers().await.ok()?)) });
        }
    }
    if let Some(org) = agents_of {
        seen.browsers = join_all(online).await.into_iter().flatten().collect();
        seen.presence = app.desks.presence(org).await;
    }
    Json(seen)
}
