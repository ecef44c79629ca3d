//! The browser tools.
//!
//! Calls take turns. An action is checked against the observation that it cites ([`bind`]) and the
//! [`classes`] that need approval, carried out ([`elements`], [`pages`]), left to [`settle`], and
//! answered with a new [`snapshot`] ([`report`]).

mod bind;
mod classes;
mod client;
mod document;
mod elements;
mod heard;
mod keys;
mod pages;
mod pictures;
mod report;
mod settle;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::input::Tab;
use deskside_protocol::profile::Isolation;
use deskside_protocol::tools::call::{Act, Answer, Call, Frames, ToolCode};
use futures_util::FutureExt;
use tokio::sync::Mutex;
use tokio::time::timeout;

#[cfg(target_os = "linux")]
pub(super) use self::{bind::named, classes::of_text as classes_of_text};

use self::client::Client;
use self::pictures::Shot;
use self::snapshot::Observation;
use super::{Begun, Computer, Done};
use crate::browser::Browser;

const TAB_WITHIN: Duration = Duration::from_secs(10);
/// A call that waited longer could outlive the approval or the access that let it in.
const TURN_WITHIN: Duration = Duration::from_secs(15);

type Refusal = Box<Answer>;
type Outcome<T> = Result<T, Refusal>;

fn refusal(code: ToolCode, detail: impl std::fmt::Display) -> Refusal {
    Box::new(Answer::refusal(code, detail))
}

#[derive(Default)]
pub struct Memory(Mutex<State>);

#[derive(Default)]
struct State {
    client: Option<Client>,
    /// The number of the newest observation.
    observations: u32,
    observation: Option<Observation>,
    /// The tab as it was at that observation.
    shot: Option<Shot>,
}

/// One call, while it has the browser.
struct Turn<'a> {
    call: &'a Call,
    begun: &'a Begun,
    /// It keeps the browser awake.
    browser: Browser,
    client: Client,
    state: &'a mut State,
    /// The tab in view when the call began, and all that there were.
    tab: String,
    tabs: Vec<Tab>,
    /// The address of that tab, once it has been asked.
    url: String,
    act: Act,
    /// Set once the action has passed every check.
    has_acted: bool,
    before: Option<Shot>,
    expects_download: bool,
    /// What happened, for the result.
    news: Vec<String>,
}

pub async fn call(computer: &Arc<Computer>, call: &Call, begun: &Begun) -> Done {
    let Ok(mut state) = timeout(TURN_WITHIN, computer.memory.browser.0.lock()).await else {
        let detail = "Another call has the browser. Wait for its result, then try again.";
        return Answer::refusal(ToolCode::Busy, detail).into();
    };
    let runs_commands = || computer.terminals.jobs(computer.agent).iter().any(|it| it.is_running());
    let is_open = computer.config.sandbox.isolation() == Isolation::None;
    if call.login.is_some() && is_open && runs_commands() {
        let detail =
            "A command of this agent's still runs, with no sandbox. Wait until it has ended.";
        return Answer::refusal(ToolCode::NotAllowed, detail).into();
    }
    let acts = call.login.is_some()
        || deskside_protocol::tools::find(&call.tool).is_some_and(|tool| tool.acts);
    let act = Act { summary: call.tool.clone(), redacted: true, ..Act::default() };
    let mut turn = match Turn::begin(&computer.browser, &mut state, call, begun, act.clone()).await
    {
        Ok(turn) => turn,
        Err(refusal) => return Answer { act: acts.then_some(act), ..*refusal }.into(),
    };
    let outcome = if acts { turn.act().await } else { turn.look().await };
    let mut answer = outcome.unwrap_or_else(|refusal| turn.hide_in(refusal));
    if !acts {
        return answer.into();
    }
    let (before, after) = match turn.has_acted {
        true => (turn.before.take(), turn.state.shot.clone()),
        false => (turn.state.shot.clone(), None),
    };
    answer.act = Some(turn.act);
    let frames = async {
        Frames { before: Shot::finished(before).await, after: Shot::finished(after).await }
    };
    Done { answer, frames: Some(frames.boxed()) }
}

impl<'a> Turn<'a> {
    async fn begin(
        browser: &Browser,
        state: &'a mut State,
        call: &'a Call,
        begun: &'a Begun,
        act: Act,
    ) -> Outcome<Self> {
        let browser = browser.wake().map_err(|why| Box::new(Answer::no_room(why)))?;
        let client = match state.client.take().filter(Client::is_open) {
            Some(client) => client,
            None => {
                state.shot = None;
                Client::connect(&browser).await?
            }
        };
        state.client = Some(client.clone());
        let tab = in_view(&browser).await?;
        let tabs = browser.screen.tabs.borrow().tabs.clone();
        let url = browser.screen.tabs.borrow().url.clone();
        let (has_acted, before, expects_download, news) = Default::default();
        Ok(Self {
            call,
            begun,
            browser,
            client,
            state,
            tab,
            tabs,
            url,
            act,
            has_acted,
            before,
            expects_download,
            news,
        })
    }

    async fn look(&mut self) -> Outcome<Answer> {
        let (call, browser) = (self.call, self.browser.clone());
        let looking = async {
            match &*call.tool {
                "browser_snapshot" => self.snapshot(call.arguments()?).await,
                "browser_wait_for" => self.wait_for(call.arguments()?).await,
                _ => self.screenshot(call.arguments()?).await,
            }
        };
        unless_dialog(&browser, looking).await.unwrap_or_else(|| Err(self.dialog_open()))
    }

    async fn act(&mut self) -> Outcome<Answer> {
        let (call, browser) = (self.call, self.browser.clone());
        self.act.url = Some(self.address());
        self.picture_before().await;
        // These two are the ways out of a dialog.
        let outcome = match &*call.tool {
            "browser_handle_dialog" => self.handle_dialog(call.arguments()?).await,
            "browser_tabs" => self.tabs(call.arguments()?).await,
            _ => match unless_dialog(&browser, self.carry_out()).await {
                Some(outcome) => outcome,
                None if self.has_acted => Ok(()),
                None => Err(self.dialog_open()),
            },
        };
        outcome.inspect_err(|_| self.stop_listening())?;
        if !self.has_acted {
            let mut list = self.tab_list();
            self.hide(&mut list);
            return Ok(Answer::text(list));
        }
        let observed = async {
            self.settle().await;
            self.observe().await
        };
        let observed = unless_dialog(&browser, observed).await;
        Ok(self.report(observed))
    }

    async fn carry_out(&mut self) -> Outcome<()> {
        let call = self.call;
        // Input overtakes the commands that wait in a busy page. The checks, which come between
        // this and any input, are answered only once the page is listening.
        self.listen().await?;
        match (&*call.tool, &call.login) {
            (_, Some(login)) => self.fill(login).await,
            ("browser_navigate", _) => self.navigate(call.arguments()?).await,
            ("browser_navigate_back", _) => self.back(call.arguments()?).await,
            ("browser_click", _) => self.click(call.arguments()?).await,
            ("browser_type", _) => self.type_text(call.arguments()?).await,
            ("browser_select_option", _) => self.select(call.arguments()?).await,
            ("browser_press_key", _) => self.press_key(call.arguments()?).await,
            ("browser_scroll", _) => self.scroll(call.arguments()?).await,
            ("browser_hover", _) => self.hover(call.arguments()?).await,
            ("browser_file_upload", _) => self.upload(call.arguments()?).await,
            (tool, _) => Err(refusal(ToolCode::NotAllowed, format!("There is no tool {tool}."))),
        }
    }
}

/// The tools act on the tab that viewers see.
async fn in_view(browser: &Browser) -> Outcome<String> {
    let mut tabs = browser.screen.tabs.subscribe();
    let open =
        async { Some(tabs.wait_for(|it| !it.current.is_empty()).await.ok()?.current.clone()) };
    timeout(TAB_WITHIN, open).await.ok().flatten().ok_or_else(client::gone)
}

/// A page that waits for an answer to its dialog answers nothing itself.
async fn unless_dialog<T>(browser: &Browser, work: impl Future<Output = T>) -> Option<T> {
    let mut dialog = browser.screen.dialog.subscribe();
    tokio::select! {
        biased;
        () = async { drop(dialog.wait_for(Option::is_some).await) } => None,
        done = work => Some(done),
    }
}
