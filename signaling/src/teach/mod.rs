//! Turns demonstrations into Skills, and carries what people and agents say to each other.

mod captures;
mod decisions;
mod demonstrations;
pub mod draft;
mod drafter;
mod messages;
mod refusal;
mod skills;

use deskside_protocol::teach::INTENT_CHARS;
use deskside_protocol::{NodeId, OrgId, ProblemCode};
use jiff::Timestamp;
use tokio::sync::watch;

use crate::agents::Need;
use crate::app::{App, Routes};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiError, ApiResult};
use crate::replicas::{self, News};
use crate::storage::{Advanced, Reader, TeachAct};
use crate::{people, runs};
pub use drafter::run;

#[derive(Default)]
pub struct Shared {
    /// Marked when this server changes a demonstration or a conversation. What another server
    /// changes is found by looking again.
    changes: watch::Sender<()>,
    uploads: captures::Slots,
}

pub fn routes() -> Routes {
    (captures::routes().merge(demonstrations::routes()).merge(decisions::routes()))
        .merge(messages::routes())
        .merge(skills::routes())
}

pub fn intent(text: String) -> ApiResult<String> {
    let (least, most) = INTENT_CHARS.into_inner();
    let intent = runs::line("intent", Some(text), most)?;
    intent.filter(|intent| intent.chars().count() >= least).ok_or_else(|| {
        ApiError::bad_request(format!("Say what you show, in {least} to {most} characters."))
    })
}

fn act_of(who: &SignedIn) -> TeachAct {
    TeachAct { org: who.org, by: Some(who.person.clone()), at: Timestamp::now() }
}

fn own_act(org: OrgId) -> TeachAct {
    TeachAct { org, by: None, at: Timestamp::now() }
}

pub async fn reader(app: &App, who: &SignedIn) -> ApiResult<Reader> {
    Ok(Reader { org: who.org, user: who.person.id, role: people::role(app, who).await? })
}

/// A demonstration shows what was on the node's screen, and its Skill directs the agent there.
pub async fn require(app: &App, who: &SignedIn, node: NodeId, need: Need) -> ApiResult<()> {
    let (access, role) = (app.store.last_access(node).await?, people::role(app, who).await?);
    match need {
        Need::Watch => access.may_watch(who.person.id, role).map_err(|policy| {
            let detail = "This takes the right to watch that computer. Ask its owner for it.";
            forbidden(detail).with_policy(policy)
        }),
        Need::Control => access.may_control(who.person.id, role).map_err(|policy| {
            let detail = "This takes the right to control that computer. Ask its owner for it.";
            ApiError::new(ProblemCode::ControlPolicy, detail).with_policy(policy)
        }),
    }
}

/// Tells the drafter, those who wait for a message, and the session's pages and node.
async fn announce(app: &App, advanced: impl Into<Option<Advanced>>) {
    let Some(advanced) = advanced.into() else { return };
    let _ = replicas::announce(app, News::LessonChanged { advanced }).await;
}

/// Has this server's drafter, and those who wait for a message here, look again.
pub fn wake(app: &App) {
    app.teach.changes.send_replace(());
}

/// The part of [`announce`] that each server does.
pub async fn advanced(app: &App, advanced: Advanced) {
    wake(app);
    if replicas::is_here(app, advanced.node) {
        app.desks.of(advanced.node).lesson_changed(advanced).await;
    }
}
