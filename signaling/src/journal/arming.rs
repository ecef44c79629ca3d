//! Asking for, giving and revoking the approval that a class of destructive action needs.

use axum::http::StatusCode;
use deskside_protocol::api::List;
use deskside_protocol::conversation::{Decision, DecisionState, NewArming, Subject};
use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::Act;
use deskside_protocol::{AgentId, DecisionId, NodeId, ProblemCode};
use jiff::Timestamp;
use utoipa_axum::routes;

use crate::agents::Need;
use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::storage::{AgentAct, ArmingRefusal, Asked, Deed, Ruling};
use crate::teach::require;
use crate::tools::permit;

/// Of the action and the address that a decision names.
const MAX_SHOWN_CHARS: usize = 500;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_armings, arm_class)).routes(routes!(revoke))
}

/// Those of the classes that need approval which do not have it now.
pub async fn unarmed(
    app: &App,
    agent: AgentId,
    node: NodeId,
    mut classes: Vec<Destructive>,
) -> ApiResult<Vec<Destructive>> {
    if !classes.is_empty() {
        let armed = app.store.armed(agent, node, Timestamp::now()).await?;
        classes.retain(|class| !armed.contains(class));
    }
    Ok(classes)
}

/// Puts a refused action to those who may control the node, and says what the agent should do.
pub async fn ask(app: &App, deed: &Deed, class: Destructive) -> String {
    let subject = subject(app, class, &deed.act, deed.intent.clone());
    let key = (deed.agent, deed.node, class);
    match app.store.ask_to_arm(deed.org, key, &subject, Timestamp::now()).await {
        Ok(Asked::Pending) => format!(
            "A person has been asked, in My Decisions, to allow `{class}` actions for {} seconds. \
             Tell your user, and try again once it is approved. Do not look for a way around it.",
            app.arming_seconds
        ),
        Ok(Asked::Armed) => "It has just been approved. Try again.".into(),
        Ok(Asked::Declined) => format!(
            "A person has declined to allow `{class}` actions. Leave it undone, and tell your user."
        ),
        Err(error) => {
            tracing::error!(agent = %deed.agent, %error, "cannot ask for an approval");
            "Nobody could be asked for the approval. Try again in a moment.".into()
        }
    }
}

fn subject(app: &App, class: Destructive, act: &Act, intent: Option<String>) -> Subject {
    Subject::Arm {
        class,
        action: super::line(&act.summary, MAX_SHOWN_CHARS),
        url: act.url.as_deref().map(|url| super::line(url, MAX_SHOWN_CHARS)),
        intent,
        seconds: app.arming_seconds,
        armed_until: None,
        revoked: false,
    }
}

/// For a person who may control the decision's node.
pub async fn rule(app: &App, who: &SignedIn, decision: &Decision, ruling: Ruling) -> ApiResult<()> {
    let ruled = app.store.rule_on_arming(&act(who, decision.agent_id), decision.id, ruling).await?;
    ruled.map_err(|ArmingRefusal(state)| {
        let detail = match state {
            DecisionState::Pending => "This has not been approved. Reject it instead.",
            DecisionState::Approved => "This was approved. Revoke it instead.",
            DecisionState::Rejected => "This was rejected. The agent can ask again later.",
            _ => "This request has expired. The agent asks again when it next tries.",
        };
        ApiError::new(ProblemCode::AlreadyDecided, detail)
    })
}

fn act(who: &SignedIn, agent: AgentId) -> AgentAct {
    AgentAct { org: who.org, agent, by: who.person.clone(), at: Timestamp::now() }
}

/// The classes that are armed for an agent now, and the requests that wait.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/armings", responses((status = 200, body = List<Decision>))
)]
async fn list_armings(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<List<Decision>>> {
    let mut items = Vec::new();
    if let Some(node) = permit::read(&app, who.org, id).await?.node {
        require(&app, &who, node, Need::Watch).await?;
        items = app.store.armings(who.org, id, node, Timestamp::now()).await?;
    }
    Ok(Json(List { items, next: None }))
}

/// Arms a class that the agent has not asked for, as a replay needs.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/armings",
    request_body = NewArming, responses((status = 201, body = Decision))
)]
async fn arm_class(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<NewArming>>,
) -> ApiResult<(StatusCode, Json<Decision>)> {
    let node = node_of(&app, &who, id).await?;
    let Json(NewArming { class }) = body?;
    let subject = subject(&app, class, &Act::default(), None);
    let armed = app.store.arm(&act(&who, id), (id, node, class), &subject).await?;
    Ok((StatusCode::CREATED, Json(find(&app, &who, armed).await?)))
}

/// Ends an arming early. Revoking one that has ended changes nothing.
#[utoipa::path(
    post, path = "/api/v1/decisions/{id}/revoke", responses((status = 200, body = Decision))
)]
async fn revoke(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DecisionId>,
) -> ApiResult<Json<Decision>> {
    let decision = find(&app, &who, id).await?;
    if !matches!(decision.subject, Subject::Arm { .. }) {
        return Err(ApiError::bad_request("Only an arming is revoked. Delete the Skill instead."));
    }
    rule(&app, &who, &decision, Ruling::Revoke).await?;
    find(&app, &who, id).await.map(Json)
}

async fn find(app: &App, who: &SignedIn, id: DecisionId) -> ApiResult<Decision> {
    let found = app.store.decision(who.org, id).await?;
    let (decision, node) = found.ok_or_else(|| ApiError::not_found("decision"))?;
    require(app, who, node, Need::Control).await.map(|()| decision)
}

/// The agent's node, for a person who may control it.
pub async fn node_of(app: &App, who: &SignedIn, agent: AgentId) -> ApiResult<NodeId> {
    let node = permit::read(app, who.org, agent).await?.node.ok_or_else(|| {
        let detail = "This agent has no computer. Pin it to one on its Capabilities tab.";
        ApiError::new(ProblemCode::NodeOffline, detail)
    })?;
    require(app, who, node, Need::Control).await.map(|()| node)
}
