//! The routes for a conversation between a person and an agent.

use std::str::FromStr;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use deskside_protocol::api::{List, Person};
use deskside_protocol::conversation::{Author, MAX_TEXT_CHARS, Message, MessageBody, NewMessage};
use deskside_protocol::{AgentId, MessageId, ProblemCode, UserId};
use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use tokio::time::{Instant, timeout_at};
use utoipa_axum::routes;

use super::{own_act, reader};
use crate::agents::refuse_paused;
use crate::app::{App, AppState, Routes};
use crate::auth::{Caller, SignedIn, identify, unauthenticated};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{Bearer, Paging, Said};

const MAX_WAIT_SECONDS: u64 = 300;
/// For what another server has stored, and for access that has ended.
const LOOK_EVERY: Duration = Duration::from_secs(5);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_messages, send_message))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct NewsQuery {
    /// Only messages newer than this one.
    #[param(inline)]
    #[serde(default, deserialize_with = "unless_empty")]
    after: Option<MessageId>,
    /// Seconds to wait until there is one: 0 by default, at most 300.
    #[serde(default, deserialize_with = "unless_empty")]
    wait: Option<u64>,
}

/// A script's first call has nothing to put after `after=`.
fn unless_empty<'de, D: Deserializer<'de>, T: FromStr>(from: D) -> Result<Option<T>, D::Error> {
    let given = Some(String::deserialize(from)?).filter(|text| !text.is_empty());
    let parsed = given.map(|text| text.parse()).transpose();
    parsed.map_err(|_| D::Error::custom("after takes a message's id, and wait whole seconds"))
}

/// A person's own conversation with the agent or, for the agent, the words of all of them.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/messages", params(NewsQuery, ListQuery),
    responses((status = 200, body = List<Message>))
)]
async fn list_messages(
    app: AppState,
    mut caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    Query(news): Query<NewsQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Message>>> {
    let wait = Duration::from_secs(news.wait.unwrap_or(0).min(MAX_WAIT_SECONDS));
    let (until, paging) = (Instant::now() + wait, list.paging()?);
    let mut changes = app.teach.changes.subscribe();
    loop {
        let page = read(&app, &caller, id, news.after, paging).await?;
        if !page.items.is_empty() || Instant::now() >= until {
            return Ok(Json(page));
        }
        tokio::select! {
            () = app.stop.cancelled() => return Err(ApiError::stopping()),
            _ = timeout_at(until.min(Instant::now() + LOOK_EVERY), changes.changed()) => {}
        }
        caller = identify(&app, &headers).await?.ok_or_else(unauthenticated)?;
    }
}

async fn read(
    app: &App,
    caller: &Caller,
    id: AgentId,
    after: Option<MessageId>,
    paging: Paging<MessageId>,
) -> ApiResult<List<Message>> {
    if let Some(who) = party(app, caller, id).await? {
        return Ok(app.store.conversation(reader(app, &who).await?, id, after, paging).await?);
    }
    let mut page = app.store.inbox(caller.org, id, after, paging).await?;
    app.store.mark_read(&mut page.items, Timestamp::now()).await?;
    Ok(page)
}

/// A person writes to the agent or nudges it, or the agent answers a person.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/messages",
    request_body = NewMessage, responses((status = 201, body = Message))
)]
async fn send_message(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
    Json(new): Json<NewMessage>,
) -> ApiResult<(StatusCode, Json<Message>)> {
    let (author, person) = match party(&app, &caller, id).await? {
        Some(_) if new.to.is_some() => {
            return Err(ApiError::bad_request("Only an agent says whom it answers. Leave out to."));
        }
        Some(who) => (Author::Person, who.person),
        None => (Author::Agent, addressee(&app, &caller, id, new.to).await?),
    };
    if app.store.agent(caller.org, id).await?.is_none() {
        let detail = "This agent is archived, and reads nothing. An admin can restore it.";
        return Err(ApiError::new(ProblemCode::AgentArchived, detail));
    }
    let said = Said { agent: id, person, author, body: body(new, author)? };
    let message = app.store.say(&own_act(caller.org), said).await?;
    crate::replicas::announce(&app, crate::replicas::News::MessageSent).await?;
    Ok((StatusCode::CREATED, Json(message)))
}

fn body(new: NewMessage, author: Author) -> ApiResult<MessageBody> {
    let is_odd = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    let text = new.text.unwrap_or_default().replace(is_odd, "");
    let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    if text.as_ref().is_some_and(|text| text.chars().count() > MAX_TEXT_CHARS) {
        let detail = format!("text is over {MAX_TEXT_CHARS} characters. Shorten it.");
        return Err(ApiError::bad_request(detail));
    }
    match (new.nudge == Some(true), author, text) {
        (true, Author::Person, text) => Ok(MessageBody::Nudge { text }),
        (true, Author::Agent, _) => Err(ApiError::bad_request("Only a person nudges. Send text.")),
        (false, _, Some(text)) => Ok(MessageBody::Text { text }),
        (false, _, None) => Err(ApiError::bad_request("text is empty. Write something.")),
    }
}

async fn addressee(
    app: &App,
    caller: &Caller,
    id: AgentId,
    to: Option<UserId>,
) -> ApiResult<Person> {
    let to = to.or(app.store.last_writer(id).await?).ok_or_else(|| {
        ApiError::bad_request("Nobody has written to this agent. Name a person's id as to.")
    })?;
    let member = app.store.person(caller.org, to).await?;
    member
        .map(|it| Person { id: it.id, name: it.name })
        .ok_or_else(|| ApiError::not_found("person"))
}

/// Lets in any person, and the agent itself, for which it gives `None`.
pub(super) async fn party(app: &App, caller: &Caller, id: AgentId) -> ApiResult<Option<SignedIn>> {
    caller.may_read_runs_of(id)?;
    let agent = app.store.any_agent(caller.org, id).await?;
    let agent = agent.ok_or_else(|| ApiError::not_found("agent"))?;
    match caller.bearer.clone() {
        Bearer::Person(person) => Ok(Some(SignedIn { org: caller.org, person })),
        _ => refuse_paused(&agent).map(|()| None),
    }
}
