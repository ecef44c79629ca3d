//! Who owns each CDP session. A session belongs to the owner of the one that attached it.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClientId(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Node,
    Client(ClientId),
}

pub struct Session {
    pub owner: Owner,
    /// `None` when it was attached on the pipe itself.
    parent: Option<String>,
    /// The tab that its target is, or is part of.
    pub tab: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    pub session_id: String,
    target_info: Target,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    target_id: String,
    r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub session_id: String,
}

#[derive(Default)]
pub struct Sessions(HashMap<String, Session>);

impl Sessions {
    pub fn get(&self, id: &str) -> Option<&Session> {
        self.0.get(id)
    }

    pub fn owner(&self, id: Option<&str>) -> Option<Owner> {
        id.map_or(Some(Owner::Node), |id| self.get(id).map(|session| session.owner))
    }

    pub fn count(&self, owner: Owner) -> usize {
        self.0.values().filter(|session| session.owner == owner).count()
    }

    /// Makes `id` the session that stands for the whole browser to a client.
    pub fn give(&mut self, id: String, client: ClientId) {
        self.0.insert(id, Session { owner: Owner::Client(client), parent: None, tab: None });
    }

    pub fn attach(&mut self, parent: Option<&str>, owner: Owner, attached: Attached) {
        let tab = match attached.target_info {
            Target { r#type, target_id } if r#type == "page" => Some(target_id),
            _ => parent.and_then(|parent| self.get(parent)?.tab.clone()),
        };
        let parent = parent.map(str::to_owned);
        self.0.insert(attached.session_id, Session { owner, parent, tab });
    }

    /// Forgets a session and all under it, which the browser drops without a word. Returns them.
    pub fn detach(&mut self, id: &str) -> Vec<String> {
        let mut gone = vec![id.to_owned()];
        self.0.remove(id);
        let mut next = 0;
        while let Some(parent) = gone.get(next).cloned() {
            let children = self.0.extract_if(|_, session| session.parent.as_ref() == Some(&parent));
            gone.extend(children.map(|(id, _)| id));
            next += 1;
        }
        gone
    }
}
