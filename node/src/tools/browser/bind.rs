//! Binds an action to what the agent saw, and describes it for the journal.

use std::time::Duration;

use deskside_protocol::steps::Target;
use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::ToolCode::{self, *};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::document::{Document, Element, Look, Place};
use super::pictures::Shot;
use super::snapshot::{Observation, citation};
use super::{Outcome, Refusal, Turn, refusal};

const MAX_NAME_CHARS: usize = 120;
const MAX_ADDRESS_CHARS: usize = 2000;
/// A replay is quicker than an agent, and a page may still be drawing the target.
const APPEARS_WITHIN: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(150);

fn look_again(code: ToolCode, why: &str) -> Refusal {
    refusal(code, format!("{why} Nothing was done. Take a new snapshot, and decide from that."))
}

fn differs(code: ToolCode, how: impl std::fmt::Display) -> Refusal {
    refusal(code, format!("{how} Nothing was done."))
}

impl Turn<'_> {
    /// The newest observation, if that has this number and no person has been here since.
    pub(super) fn newest(&self, number: u32) -> Outcome<&Observation> {
        let Some(newest) = &self.state.observation else {
            return Err(look_again(FrameStale, "There is no snapshot of this page yet."));
        };
        if newest.control.has_changed().unwrap_or(true) {
            return Err(look_again(PersonActed, "A person has had control since that snapshot."));
        }
        if newest.number != number {
            let detail = format!(
                "That is from snapshot s{number}, and the newest is s{}. Nothing was done. Use the \
                 newest one's refs, or take another.",
                newest.number
            );
            return Err(refusal(FrameStale, detail));
        }
        Ok(newest)
    }

    /// Refuses unless the tab in view still shows the page of this observation.
    async fn check_current(&mut self, number: u32) -> Outcome<()> {
        let newest = self.newest(number)?;
        if newest.tab != self.tab {
            return Err(look_again(FrameStale, "Another tab has come into view."));
        }
        if self.browser.screen.dialog.borrow().is_some() {
            return Ok(());
        }
        // Pages rewrite their queries and fragments as they are scrolled.
        let page = |url: &str| url.split(['?', '#']).next().map(str::to_owned);
        let now: Outcome<Place> = newest.documents[0].ask("place", json!([])).await;
        match now {
            Ok(now) if page(&now.url) == page(&newest.url) => self.is_at(now.url),
            Err(slow) if slow.code == Some(Timeout) => return Err(slow),
            _ => return Err(look_again(FrameStale, "The tab has gone to another page.")),
        }
        Ok(())
    }

    fn is_at(&mut self, url: String) {
        self.url = url;
        self.act.url = Some(self.address());
    }

    /// For an action without a ref. A replay has no observation to cite.
    pub(super) async fn check_cited(&mut self, observation: Option<&str>) -> Outcome<()> {
        let Some(cited) = observation.filter(|_| self.call.repeat.is_none()) else { return Ok(()) };
        let detail = "`observation` is the name of a snapshot, such as s3.";
        self.check_current(citation(cited).ok_or_else(|| refusal(BadArguments, detail))?.0).await
    }

    /// The same, for an action that makes sense only on its page.
    pub(super) async fn check_page(&mut self, observation: Option<&str>) -> Outcome<()> {
        self.check_cited(observation).await?;
        if self.browser.screen.dialog.borrow().is_none() {
            let document = Document::of_tab(&self.client, &self.tab).await?;
            self.is_at(document.ask::<Place>("place", json!([])).await?.url);
        }
        self.check_same_page()
    }

    fn check_same_page(&self) -> Outcome<()> {
        let (then, now) =
            (self.call.repeat.as_ref().and_then(|it| it.url.as_ref()), self.address());
        match then.filter(|then| **then != now) {
            Some(then) => Err(differs(FrameStale, format!("The page is {now}, and was {then}."))),
            None => Ok(()),
        }
    }

    /// In a replay, refuses unless the action has the target that it had.
    pub(super) fn check_same_target(&self) -> Outcome<()> {
        let Some(then) = self.call.repeat.as_ref().filter(|it| it.target != self.act.target) else {
            return Ok(());
        };
        let (now, then) = (named(self.act.target.as_ref()), named(then.target.as_ref()));
        let how = match now == then {
            true => format!("The {now} is in another place than it was."),
            false => format!("The target is {now}, and was {then}."),
        };
        Err(differs(ElementMismatch, how))
    }

    /// The element behind a ref, if it is still what the agent saw. `verb` begins the summary.
    pub(super) async fn element(&mut self, verb: &str, cited: &str) -> Outcome<(Element, Look)> {
        self.act.summary = format!("{verb} an element");
        let found = match &self.call.repeat {
            Some(then) => self.find_again(then.target.as_ref()).await,
            None => self.find_cited(cited).await,
        };
        if self.act.target.is_some() {
            self.act.summary = format!("{verb} {}", named(self.act.target.as_ref()));
        }
        found
    }

    async fn find_cited(&mut self, cited: &str) -> Outcome<(Element, Look)> {
        let Some((number, Some(element))) = citation(cited) else {
            return Err(refusal(
                BadArguments,
                "`ref` comes from a snapshot, and looks like s3e12.",
            ));
        };
        self.check_current(number).await?;
        let elements = &self.newest(number)?.elements;
        let Some(element) = element.checked_sub(1).and_then(|at| elements.get(at)).cloned() else {
            return Err(refusal(BadArguments, format!("Snapshot s{number} has no such ref.")));
        };
        let look = element.look().await.ok().flatten();
        let look =
            look.ok_or_else(|| look_again(ElementGone, "That element has left the page."))?;
        self.act.target = Some(self.target(&element, &look).await?);
        if !look.is_same {
            let why = format!("That element is now {}.", named(self.act.target.as_ref()));
            return Err(look_again(ElementMismatch, &why));
        }
        Ok((element, look))
    }

    async fn find_again(&mut self, target: Option<&Target>) -> Outcome<(Element, Look)> {
        let target = target.ok_or_else(|| differs(ElementGone, "The step names no target."))?;
        let until = Instant::now() + APPEARS_WITHIN;
        loop {
            match self.find_once(target).await {
                Err(_) if Instant::now() < until => sleep(LOOK_EVERY).await,
                found => return found,
            }
        }
    }

    async fn find_once(&mut self, target: &Target) -> Outcome<(Element, Look)> {
        let seen = self.read().await?;
        let (url, documents) = (seen.url.clone(), seen.documents.clone());
        self.is_at(url);
        self.check_same_page()?;
        let mut refused = differs(ElementGone, format!("The page has no {}.", named(Some(target))));
        for document in documents {
            let Some(index) = document.ask("find", json!([target.selector])).await? else {
                continue;
            };
            let element = Element { document, index };
            let Some(look) = element.look().await? else { continue };
            let found = self.target(&element, &look).await?;
            if found.frames == target.frames {
                self.act.target = Some(found);
                match self.check_same_target() {
                    Ok(()) => return Ok((element, look)),
                    Err(mismatch) => refused = mismatch,
                }
            }
        }
        Err(refused)
    }

    pub(super) async fn target(&self, element: &Element, look: &Look) -> Outcome<Target> {
        let selector = |look: &Look| match self.clean(&look.selector) == look.selector {
            true => look.selector.clone(),
            false => look.path.clone(),
        };
        let mut frames = Vec::new();
        for frame in element.frames() {
            frames.insert(0, selector(&frame.look().await?.unwrap_or_default()));
        }
        let (role, name) = (self.clean(&look.role), self.brief(&look.name));
        Ok(Target { role, name, selector: selector(look), frames })
    }

    /// With nothing that is known to be secret, or looks it.
    pub(super) fn clean(&self, text: &str) -> String {
        let clean = deskside_redact::clean(text, &self.browser.secrets.borrow());
        let clean = clean.unwrap_or_else(|| text.to_owned());
        let seen = self.state.observation.as_ref();
        seen.and_then(|seen| seen.credentials.hide(&clean)).unwrap_or(clean)
    }

    pub(super) fn brief(&self, text: &str) -> String {
        self.clean(text).chars().take(MAX_NAME_CHARS).collect()
    }

    pub(super) fn address(&self) -> String {
        self.clean(&deskside_redact::address(&self.url)).chars().take(MAX_ADDRESS_CHARS).collect()
    }

    /// Keeps the arguments for a replay, less any that holds a secret and those in `left_out`.
    pub(super) fn keep_arguments(&mut self, left_out: &[&str]) {
        let is_clean = |value: &Value| value.as_str().is_none_or(|text| self.clean(text) == text);
        let mut arguments = self.call.arguments.as_object().cloned().unwrap_or_default();
        arguments.remove("observation");
        let all = arguments.len();
        arguments.retain(|name, value| {
            let items = value.as_array().map_or(std::slice::from_ref(&*value), Vec::as_slice);
            !left_out.contains(&name.as_str()) && items.iter().all(is_clean)
        });
        (self.act.redacted, self.act.arguments) = (arguments.len() < all, arguments.into());
    }

    /// Refuses an action of a class that is not armed.
    pub(super) fn check_armed(&mut self, classes: &[Destructive]) -> Outcome<()> {
        let unarmed = classes.iter().find(|class| self.call.unarmed.contains(class));
        self.act.class = unarmed.or(classes.first()).copied();
        let Some(class) = unarmed else { return Ok(()) };
        let detail = format!(
            "{} is of the class `{class}`, which needs a person's approval. Nothing was done.",
            self.act.summary
        );
        Err(refusal(ClassUnarmed, detail))
    }

    /// Comes before the last checks, so that they are made on the page as it is at the action.
    pub(super) async fn picture_before(&mut self) {
        let shot = self.state.shot.get_or_insert_with(|| Shot::take(&self.browser)).clone();
        self.before = shot.in_time().await;
    }

    /// From here on the page may change.
    pub(super) async fn commit(&mut self) -> Outcome<String> {
        let session = self.listen().await?;
        self.client.heard.send_modify(|heard| heard.since = Default::default());
        (self.has_acted, self.state.shot) = (true, None);
        self.begun.set(Some(self.act.clone()));
        Ok(session)
    }
}

pub fn named(target: Option<&Target>) -> String {
    match target {
        Some(Target { role, name, .. }) if name.is_empty() => role.clone(),
        Some(Target { role, name, .. }) => format!("{role} “{name}”"),
        None => "the page".into(),
    }
}
