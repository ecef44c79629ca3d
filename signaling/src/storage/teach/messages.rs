//! Each person's conversation with each agent.

use deskside_protocol::api::{List, Person};
use deskside_protocol::conversation::{Author, Message, MessageBody};
use deskside_protocol::{AgentId, DecisionId, DemonstrationId, MessageId, NodeId, OrgId, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::turn::Turn;
use super::{Reader, Taught, TeachAct, TeachError, flag, from_json, json};
use crate::storage::row::{Columns, rfc3339, text};
use crate::storage::{Paging, Result, Store};

/// A conversation keeps its newest.
const MAX_MESSAGES: i64 = 1000;
/// From each side of a conversation.
pub const MAX_MESSAGES_A_MINUTE: i64 = 60;

macro_rules! select_messages {
    ($rest:literal) => {
        concat!(
            "SELECT m.*, u.name FROM messages m JOIN users u ON u.id = m.user_id
             LEFT JOIN nodes n ON n.id = m.node_id WHERE m.organization_id = $1 AND ",
            $rest
        )
    };
}

#[derive(Debug, Clone)]
pub struct Said {
    pub agent: AgentId,
    pub person: Person,
    pub author: Author,
    pub body: MessageBody,
}

/// A message's row.
struct Line<'a> {
    agent: AgentId,
    user: UserId,
    author: Author,
    body: Option<&'a MessageBody>,
    decision: Option<DecisionId>,
    about: Option<(DemonstrationId, NodeId)>,
}

impl Store {
    pub async fn say(&self, act: &TeachAct, said: Said) -> Taught<Message> {
        let Said { agent, person, author, body } = said;
        let mut ledger = self.ledger(act.org).await?;
        let recent = bound!(
            "SELECT COUNT(*) FROM messages
             WHERE agent_id = $1 AND user_id = $2 AND author = $3 AND at > $4",
            agent.to_string(),
            person.id.to_string(),
            author.as_str(),
            act.at.as_millisecond() - 60_000,
        );
        let recent: i64 = recent.fetch_one(ledger.connection()).await?.try_get(0)?;
        if recent >= MAX_MESSAGES_A_MINUTE {
            return Err(TeachError::TooManyMessages);
        }
        let (user, decision, about) = (person.id, None, None);
        let line = Line { agent, user, author, body: Some(&body), decision, about };
        let id = line.insert(ledger.connection(), act).await?;
        ledger.commit().await?;
        Ok(Message {
            id,
            agent_id: agent,
            person,
            author,
            at: rfc3339(act.at),
            read_at: None,
            body,
        })
    }

    /// The person who last wrote to the agent.
    pub async fn last_writer(&self, agent: AgentId) -> Result<Option<UserId>> {
        let select = bound!(
            "SELECT user_id FROM messages WHERE agent_id = $1 AND author = 'person'
             ORDER BY id DESC LIMIT 1",
            agent.to_string(),
        );
        select.fetch_optional(&self.reader).await?.map(|row| row.parse("user_id")).transpose()
    }

    pub async fn conversation(
        &self,
        reader: Reader,
        agent: AgentId,
        after: Option<MessageId>,
        paging: Paging<MessageId>,
    ) -> Result<List<Message>> {
        let rows = bound!(
            watched!(
                select_messages!(
                    "m.user_id = $2 AND m.agent_id = $4 AND m.id > $5 AND m.id < $6
                     AND (m.node_id IS NULL OR"
                ),
                ") ORDER BY m.id DESC LIMIT $7"
            ),
            reader.org.to_string(),
            reader.user.to_string(),
            reader.role.as_str(),
            agent.to_string(),
            text(after).unwrap_or_default(),
            paging.before_id(),
            paging.fetch(),
        );
        self.messages(reader.org, rows.fetch_all(&self.reader).await?, paging).await
    }

    /// The words of all of an agent's conversations. A draft is not the agent's until it is
    /// approved, so nothing about demonstrations is among them.
    pub async fn inbox(
        &self,
        org: OrgId,
        agent: AgentId,
        after: Option<MessageId>,
        paging: Paging<MessageId>,
    ) -> Result<List<Message>> {
        let rows = bound!(
            select_messages!(
                "m.agent_id = $2 AND m.id > $3 AND m.id < $4 AND m.demonstration_id IS NULL
                 ORDER BY m.id DESC LIMIT $5"
            ),
            org.to_string(),
            agent.to_string(),
            text(after).unwrap_or_default(),
            paging.before_id(),
            paging.fetch(),
        );
        self.messages(org, rows.fetch_all(&self.reader).await?, paging).await
    }

    /// Notes that the agent has been given this page of its inbox.
    pub async fn mark_read(&self, page: &mut [Message], now: Timestamp) -> Result<()> {
        let is_new = |it: &&mut Message| it.author == Author::Person && it.read_at.is_none();
        let mut new: Vec<_> = page.iter_mut().filter(is_new).collect();
        let Some((newest, oldest)) = new.first().zip(new.last()) else { return Ok(()) };
        bound!(
            "UPDATE messages SET read_at = $4 WHERE agent_id = $1 AND id >= $2 AND id <= $3
             AND author = 'person' AND read_at IS NULL",
            newest.agent_id.to_string(),
            oldest.id.to_string(),
            newest.id.to_string(),
            now.as_millisecond(),
        )
        .execute(&self.writer)
        .await?;
        new.iter_mut().for_each(|message| message.read_at = Some(rfc3339(now)));
        Ok(())
    }

    async fn messages(
        &self,
        org: OrgId,
        rows: Vec<AnyRow>,
        paging: Paging<MessageId>,
    ) -> Result<List<Message>> {
        let mut messages = Vec::new();
        for row in rows {
            let mut body = match row.maybe("decision_id")? {
                None => from_json(&row, "body")?,
                Some(id) => match self.decision(org, id).await? {
                    Some((decision, _)) => MessageBody::Draft { decision: Box::new(decision) },
                    None => continue,
                },
            };
            if let MessageBody::CutShort { settled, .. }
            | MessageBody::DraftFailed { settled, .. } = &mut body
            {
                *settled = flag(&row, "settled")?;
            }
            messages.push(Message {
                id: row.parse("id")?,
                agent_id: row.parse("agent_id")?,
                person: Person { id: row.parse("user_id")?, name: row.parse("name")? },
                author: row.parse("author")?,
                at: row.time("at")?,
                read_at: row.maybe_time("read_at")?,
                body,
            });
        }
        Ok(paging.list(messages, |message| message.id))
    }
}

impl Turn {
    /// Tells the person who asked, in the agent's name, either words or a card.
    pub async fn say(
        &mut self,
        body: Option<MessageBody>,
        decision: Option<DecisionId>,
    ) -> Result<()> {
        let (agent, about) = (self.shown.agent_id, Some((self.shown.id, self.shown.node_id)));
        let (user, author, body) = (self.asker, Author::Agent, body.as_ref());
        let line = Line { agent, user, author, body, decision, about };
        line.insert(self.ledger.connection(), &self.act).await.map(drop)
    }
}

impl Line<'_> {
    /// Under the organization's lock, so that ids appear in order and a reader's `after` skips none.
    async fn insert(&self, database: &mut AnyConnection, act: &TeachAct) -> Result<MessageId> {
        let (id, agent, user) = (MessageId::generate(), self.agent, self.user);
        bound!(
            "INSERT INTO messages (id, organization_id, agent_id, user_id, author, at, body,
                                   decision_id, demonstration_id, node_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            id.to_string(),
            act.org.to_string(),
            agent.to_string(),
            user.to_string(),
            self.author.as_str(),
            act.at.as_millisecond(),
            self.body.map(json),
            text(self.decision),
            text(self.about.map(|(demonstration, _)| demonstration)),
            text(self.about.map(|(_, node)| node)),
        )
        .execute(&mut *database)
        .await?;
        bound!(
            "DELETE FROM messages WHERE agent_id = $1 AND user_id = $2 AND id <= (
                SELECT id FROM messages WHERE agent_id = $1 AND user_id = $2
                ORDER BY id DESC LIMIT 1 OFFSET $3)",
            agent.to_string(),
            user.to_string(),
            MAX_MESSAGES,
        )
        .execute(database)
        .await?;
        Ok(id)
    }
}
