//! Changes that desks must hear of, wherever they are. Each is in the database before it is told.

use std::convert::Infallible;
use std::time::Duration;

use deskside_protocol::recording::NotRecorded;
use deskside_protocol::{
    AgentId, CloseReason, NodeId, OrgId, RecordingId, Role, SessionId, UserId,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{Replicas, is_here};
use crate::app::App;
use crate::desk::Whose;
use crate::http::ApiResult;
use crate::storage::{Advanced, Store, TokenHash, listen_for_mail};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A replica that is slower still carries the change out, but its caller waits no longer.
const READ_WITHIN: Duration = Duration::from_secs(4);
const ASK_EVERY: Duration = Duration::from_millis(20);

/// Replicas of two versions exchange these during an upgrade, so add to them and change none.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum News {
    /// The stop switch.
    Standing {
        org: OrgId,
    },
    NodeRevoked {
        node: NodeId,
    },
    PersonRemoved {
        user: UserId,
    },
    RoleChanged {
        user: UserId,
        role: Role,
    },
    SignedOut {
        credentials: Vec<TokenHash>,
    },
    AgentMade {
        agent: AgentId,
    },
    /// `left` is the node that it is on no more.
    AgentChanged {
        agent: AgentId,
        archived: bool,
        left: Option<NodeId>,
    },
    PermitsChanged,
    RunsChanged {
        agent: AgentId,
    },
    LessonChanged {
        advanced: Advanced,
    },
    MessageSent,
    RecordingEnded {
        node: NodeId,
        session: SessionId,
        id: RecordingId,
        why: NotRecorded,
    },
    /// A replica has made itself the home of a node that had one.
    Taken {
        node: NodeId,
    },
}

impl News {
    /// Whether its caller relies on its having been carried out.
    fn is_awaited(&self) -> bool {
        !matches!(
            self,
            Self::RunsChanged { .. }
                | Self::MessageSent
                | Self::RecordingEnded { .. }
                | Self::Taken { .. }
        )
    }

    /// On this server's desks. It can be repeated.
    async fn carry_out(self, app: &App) -> ApiResult<()> {
        let desks = &app.desks;
        match self {
            Self::Standing { org } => crate::fleet::apply_stop(app, org).await?,
            Self::NodeRevoked { node } if is_here(app, node) => desks.of(node).expel().await?,
            Self::NodeRevoked { .. } => {}
            Self::PersonRemoved { user } => {
                desks.end_sessions(Whose::Person(user), CloseReason::AccessRevoked).await;
            }
            Self::RoleChanged { user, role } => desks.role_changed(user, role).await,
            Self::SignedOut { credentials } => {
                for credential in &credentials {
                    desks.signed_out(credential).await;
                }
            }
            Self::AgentMade { agent } => crate::agents::configure(app, agent).await,
            Self::AgentChanged { agent, archived, left } => {
                crate::agents::enforce(app, agent, archived, left).await?;
            }
            Self::PermitsChanged => app.agent_changes.send_modify(|()| ()),
            Self::RunsChanged { agent } => desks.runs_changed(agent).await,
            Self::LessonChanged { advanced } => crate::teach::advanced(app, advanced).await,
            Self::MessageSent => crate::teach::wake(app),
            Self::RecordingEnded { node, session, id, why } => {
                if is_here(app, node) {
                    desks.of(node).recording_ended(session, id, why).await;
                }
            }
            Self::Taken { node } => {
                if let Some(replicas) = &app.replicas {
                    replicas.check_home(app, node).await?;
                }
            }
        }
        Ok(())
    }
}

/// Carries a change out here and on every other replica. It fails only if it does here.
pub async fn announce(app: &App, news: News) -> ApiResult<()> {
    if app.replicas.is_none() {
        return news.carry_out(app).await;
    }
    let (id, is_awaited) = (Uuid::now_v7(), news.is_awaited());
    let body = serde_json::to_string(&news).expect("news serializes");
    let posting = app.tasks.spawn(post(app.store.clone(), id, body));
    let read = async {
        if is_awaited && posting.await.unwrap_or(false) {
            while app.store.is_unread(id).await.unwrap_or(true) {
                sleep(ASK_EVERY).await;
            }
        }
    };
    let (outcome, read) = tokio::join!(news.carry_out(app), timeout(READ_WITHIN, read));
    if read.is_err() {
        tracing::warn!("a replica has not confirmed a change; it gets it when it answers");
    }
    outcome
}

/// Few can wait here, as each follows a change that the database took a moment before.
async fn post(store: Store, id: Uuid, body: String) -> bool {
    loop {
        match store.post_mail(id, &body).await {
            Ok(any) => return any,
            Err(error) if error.is_away() => {}
            Err(error) => tracing::error!(%error, "cannot tell the other replicas; will try again"),
        }
        sleep(LOOK_EVERY).await;
    }
}

pub(super) async fn read(app: &App, replicas: &Replicas) -> Infallible {
    let bell = Notify::new();
    let reading = async {
        loop {
            if !matches!(read_some(app).await, Ok(true)) {
                let _ = timeout(LOOK_EVERY, bell.notified()).await;
            }
        }
    };
    tokio::select! {
        never = listen_for_mail(&replicas.database, &bell) => never,
        never = reading => never,
    }
}

/// A replica can die between writing a change and posting it. So when one has gone, every desk
/// compares what it has open with the database.
pub(super) async fn catch_up(app: &App, replicas: &Replicas) -> Infallible {
    loop {
        replicas.untold.notified().await;
        while !app.desks.recheck().await {
            sleep(LOOK_EVERY).await;
        }
        app.agent_changes.send_replace(());
    }
}

/// Says whether it dealt with any. A letter that fails stays, and holds up no other.
async fn read_some(app: &App) -> crate::storage::Result<bool> {
    let mut any = false;
    for (id, body) in app.store.mail().await? {
        match serde_json::from_str::<News>(&body) {
            Ok(news) => {
                if news.carry_out(app).await.is_err() {
                    continue;
                }
            }
            Err(_) => tracing::warn!("ignored a change from a newer replica: upgrade this one"),
        }
        app.store.delete_mail(id).await?;
        any = true;
    }
    Ok(any)
}
