//! Who owns each CDP session. A session belongs to the owner of the one that attached it.

use std::collections::{HashMap, HashSet};

use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use super::gate::Memory;

/// A client has set up a new page by then.
const SET_UP_WITHIN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClientId(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeatId(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Node,
    /// A person who has control, or had it.
    Seat(SeatId),
    Client(ClientId),
}

pub struct Session {
    pub owner: Owner,
    /// `None` when it was attached on the pipe itself.
    parent: Option<String>,
    /// The tab that its target is, or is part of.
    pub tab: Option<String>,
    /// The page or cross-origin frame that its target is, or is a worker of.
    pub frame: Option<String>,
    /// When its target was made, if the owner saw that happen.
    born: Option<Instant>,
    pub memory: Memory,
}

impl Session {
    pub fn is_new(&self) -> bool {
        self.born.is_some_and(|at| at.elapsed() < SET_UP_WITHIN)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    pub session_id: String,
    target_info: Target,
    #[serde(default)]
    waiting_for_debugger: bool,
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

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Session> {
        self.0.get_mut(id)
    }

    pub fn in_tabs(&self, which: impl Fn(&Session) -> bool) -> Vec<String> {
        let all = self.0.iter().filter(|(_, session)| session.tab.is_some() && which(session));
        all.map(|(id, _)| id.clone()).collect()
    }

    /// How many tabs the browser has. The node attaches to each.
    pub fn tabs(&self) -> usize {
        let own = self.0.values().filter(|session| session.owner == Owner::Node);
        own.filter_map(|session| session.tab.as_deref()).collect::<HashSet<_>>().len()
    }

    /// Gathers what `ask` returns for each of some sessions, with that session's id.
    pub fn each_memory<T>(
        &mut self,
        which: impl Fn(&Session) -> bool,
        mut ask: impl FnMut(&mut Memory) -> Vec<T>,
    ) -> Vec<(String, T)> {
        (self.0.iter_mut().filter(|(_, session)| which(session)))
            .flat_map(|(id, session)| {
                ask(&mut session.memory).into_iter().map(|item| (id.clone(), item))
            })
            .collect()
    }

    pub fn owner(&self, id: Option<&str>) -> Option<Owner> {
        id.map_or(Some(Owner::Node), |id| self.get(id).map(|session| session.owner))
    }

    pub fn count(&self, owner: Owner) -> usize {
        self.0.values().filter(|session| session.owner == owner).count()
    }

    /// Makes `id` the session that stands for the whole browser to its owner.
    pub fn give(&mut self, id: String, owner: Owner) {
        let (parent, tab, frame, born, memory) = Default::default();
        self.0.insert(id, Session { owner, parent, tab, frame, born, memory });
    }

    pub fn attach(&mut self, parent: Option<&str>, owner: Owner, attached: Attached) {
        let Target { r#type, target_id } = attached.target_info;
        let above = parent.and_then(|parent| self.get(parent));
        let (tab, frame) = above.map(|it| (it.tab.clone(), it.frame.clone())).unwrap_or_default();
        let (tab, frame) = match &*r#type {
            "page" => (Some(target_id.clone()), Some(target_id)),
            "iframe" => (tab, Some(target_id)),
            _ => (tab, frame),
        };
        let parent = parent.map(str::to_owned);
        let mut memory = Memory::default();
        memory.waiting = attached.waiting_for_debugger;
        let born = memory.waiting.then(Instant::now);
        self.0.insert(attached.session_id, Session { owner, parent, tab, frame, born, memory });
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
