//! Making tokens.

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use deskside_protocol::{AgentId, NodeId, OrgId, UserId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::storage::{
    Bearer, FIRST_ORGANIZATION, Names, NewToken, Result, Store, TokenHash, TokenKind,
};

const LINK_LIFETIME: Duration = Duration::from_secs(24 * 3600);
pub(super) const COOKIE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// Browsers in which one person stays signed in. One more signs the oldest out.
const COOKIES_PER_PERSON: u32 = 100;
const FIRST_TOKENS_OF_REPLICAS: u32 = 32;

/// What the first start made, with its tokens. The database has only their hashes.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub agent_id: AgentId,
    pub node_id: NodeId,
    pub owner_token: String,
    pub agent_token: String,
    pub cdp_token: String,
    pub node_token: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Credentials");
        fields.field("agent_id", &self.agent_id).field("node_id", &self.node_id);
        fields.finish_non_exhaustive()
    }
}

/// 256 random bits. The prefix tells people and secret scanners what it is.
pub fn new_secret(kind: &str) -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("dsk_{kind}_{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

pub async fn bootstrap(
    store: &Store,
    names: &Names,
    kept: Option<&Credentials>,
) -> Result<Credentials> {
    let home = match store.home().await? {
        Some(home) => home,
        None => {
            let first = first_owner(store, &names.owner).await?;
            store.furnish_organization(first, names, Timestamp::now()).await?
        }
    };
    let token = |kind, kept| {
        let subject = match kind {
            TokenKind::Node => home.node.to_string(),
            _ => home.agent.to_string(),
        };
        keep_or_replace(store, home.org, kind, subject, kept, 1)
    };
    let kept_owner = kept.map(|kept| &*kept.owner_token);
    Ok(Credentials {
        agent_id: home.agent,
        node_id: home.node,
        owner_token: bootstrap_owner(store, &names.owner, kept_owner).await?,
        agent_token: token(TokenKind::Agent, kept.map(|kept| &*kept.agent_token)).await?,
        cdp_token: token(TokenKind::Cdp, kept.map(|kept| &*kept.cdp_token)).await?,
        node_token: token(TokenKind::Node, kept.map(|kept| &*kept.node_token)).await?,
    })
}

pub async fn bootstrap_owner(store: &Store, name: &str, kept: Option<&str>) -> Result<String> {
    let (org, owner) = first_owner(store, name).await?;
    let keep = first_tokens_kept(store).await?;
    let token = keep_or_replace(store, org, TokenKind::Api, owner.to_string(), kept, keep).await?;
    if kept != Some(&*token) && keep == 1 {
        // Whoever had the old token may have signed in with it.
        store.sign_out_everywhere(owner).await?;
    }
    Ok(token)
}

/// A replica that joins others must not void the owner's token and link that they gave out.
async fn first_tokens_kept(store: &Store) -> Result<u32> {
    Ok(if store.peers().await?.is_empty() { 1 } else { FIRST_TOKENS_OF_REPLICAS })
}

async fn first_owner(store: &Store, name: &str) -> Result<(OrgId, UserId)> {
    match store.first_owner().await? {
        Some(first) => Ok(first),
        None => store.found_organization(FIRST_ORGANIZATION, name, Timestamp::now()).await,
    }
}

async fn keep_or_replace(
    store: &Store,
    org: OrgId,
    kind: TokenKind,
    subject: String,
    kept: Option<&str>,
    keep: u32,
) -> Result<String> {
    if let Some(kept) = kept
        && let Some((_, found, bearer)) =
            store.token(&TokenHash::of(kept), Timestamp::now()).await?
        && found == kind
        && id_of(&bearer) == subject
    {
        return Ok(kept.to_owned());
    }
    issue(store, NewToken { org, kind, subject, label: "up", expires: None, keep }).await
}

fn id_of(bearer: &Bearer) -> String {
    match bearer {
        Bearer::Person(person) => person.id.to_string(),
        Bearer::Agent(id) => id.to_string(),
        Bearer::Node(id) | Bearer::Publisher(id) => id.to_string(),
    }
}

pub async fn issue_link(store: &Store, org: OrgId, owner: UserId) -> Result<String> {
    let token = NewToken {
        org,
        kind: TokenKind::Link,
        subject: owner.to_string(),
        label: "up",
        expires: Some(Timestamp::now() + LINK_LIFETIME),
        keep: first_tokens_kept(store).await?,
    };
    issue(store, token).await
}

pub async fn issue_api_token(store: &Store, org: OrgId, user: UserId) -> Result<String> {
    let (kind, subject) = (TokenKind::Api, user.to_string());
    issue(store, NewToken { org, kind, subject, label: "added", expires: None, keep: 1 }).await
}

fn new_cookie(org: OrgId, user: UserId) -> NewToken {
    NewToken {
        org,
        kind: TokenKind::Cookie,
        subject: user.to_string(),
        label: "sign-in",
        expires: Some(Timestamp::now() + COOKIE_LIFETIME),
        keep: COOKIES_PER_PERSON,
    }
}

pub(super) async fn issue_cookie(store: &Store, org: OrgId, user: UserId) -> Result<String> {
    issue(store, new_cookie(org, user)).await
}

/// A cookie that is void once the API token `parent` is. `None` if it already is.
pub(super) async fn issue_cookie_for_token(
    store: &Store,
    org: OrgId,
    user: UserId,
    parent: &TokenHash,
) -> Result<Option<String>> {
    let secret = new_secret(TokenKind::Cookie.as_str());
    let (hash, cookie) = (TokenHash::of(&secret), new_cookie(org, user));
    Ok(store.add_cookie_for_token(&hash, cookie, parent, Timestamp::now()).await?.then_some(secret))
}

async fn issue(store: &Store, token: NewToken) -> Result<String> {
    let secret = new_secret(token.kind.as_str());
    store.add_token(&TokenHash::of(&secret), token, Timestamp::now()).await?;
    Ok(secret)
}
