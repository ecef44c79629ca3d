//! What becomes of each command on its way to a person's own browser.

use serde_json::{Value, json};

use super::{Asker, Attaches, Partition, ROOT, Then, named, rules, text};
use crate::cdp::message::{self, Command, SERVER_ERROR};

/// The browser's own words, so that a person's tab cannot be told from none.
const NO_TARGET: &str = "No target with given id found";

impl Partition {
    pub(super) fn on_command(&mut self, whole: &str) {
        let outcome = Command::parse(whole).and_then(|command| {
            self.carry_out(&command, whole).map_err(|why| command.failure(SERVER_ERROR, &why))
        });
        self.to_router.extend(outcome.err());
    }

    /// The error says why the command is refused.
    fn carry_out(&mut self, command: &Command, whole: &str) -> Result<(), String> {
        let (method, on) = (&*command.method, command.session().unwrap_or(ROOT));
        let session = self.sessions.get(on).ok_or("Session with given id not found.")?;
        let (target, asker) =
            (session.target.clone(), Asker { id: command.id, session: on.into() });
        if target.is_some() && rules::stays_in_tab(method) {
            self.forward(whole);
            return Ok(());
        }
        let mut params: Value =
            message::read(command.params.map_or("{}", |params| params.get()))
                .ok_or_else(|| format!("The parameters of {method} cannot be read"))?;
        if params.get("targetId").is_some_and(|named| !self.owns(text(named))) {
            return Err(NO_TARGET.into());
        }
        match (method, &target) {
            ("Browser.close", None) if named(on).is_none() => {
                let pages = json!({ "filter": [{ "type": "page" }] });
                self.ask("Target.getTargets", &pages, asker, Then::Leave);
            }
            ("Target.getTargets", _) => self.ask(method, &params, asker, Then::List),
            ("Target.getBrowserContexts", _) => {
                self.answer(&asker, &json!({ "browserContextIds": [] }));
            }
            ("Target.createTarget", _) => {
                rules::check_address(&params)?;
                let tab = json!({ "url": text(&params["url"]), "background": true });
                self.ask(method, &tab, asker, Then::Describe);
            }
            ("Target.setDiscoverTargets", _) => self.discover(asker, &params),
            ("Target.setAutoAttach", None) => self.attach_to_all(asker, &params),
            // The person's focus and downloads stay as they are, but clients give up on a refusal.
            ("Target.activateTarget" | "Page.bringToFront", _) => self.answer(&asker, &json!({})),
            ("Browser.setDownloadBehavior", _) => {
                let hears = params["eventsEnabled"] == true;
                self.sessions.entry(on.into()).and_modify(|it| it.hears_downloads = hears);
                self.answer(&asker, &json!({}));
            }
            // No tab is made to wait, so its stand-in has nothing to do.
            ("Runtime.runIfWaitingForDebugger", None) => self.answer(&asker, &json!({})),
            _ => {
                self.check(method, target.as_deref(), &mut params)?;
                self.send(command.id, on, method, &params);
            }
        }
        Ok(())
    }

    /// For a command that goes on, with the parameters as this leaves them.
    fn check(&mut self, method: &str, on: Option<&str>, params: &mut Value) -> Result<(), String> {
        match (method, on) {
            (
                "Browser.getVersion"
                | "Browser.getWindowForTarget"
                | "Target.attachToBrowserTarget"
                | "Target.attachToTarget"
                | "Target.detachFromTarget"
                | "Target.getTargetInfo",
                _,
            ) => {}
            ("Target.closeTarget", _) => self.closing(text(&params["targetId"])),
            ("Page.close", Some(target)) => self.closing(target),
            ("Target.setAutoAttach", Some(_)) => rules::only_parts(params),
            ("Page.navigate" | "Fetch.continueRequest", Some(_)) => rules::check_address(params)?,
            ("DOM.setFileInputFiles", Some(_)) => self.uploads.pin(params)?,
            // With this code, a key that the page ignores is a shortcut of the browser's.
            ("Input.dispatchKeyEvent", Some(_)) => {
                if let Some(key) = params.as_object_mut() {
                    key.remove("nativeVirtualKeyCode");
                }
            }
            _ => {
                return Err(format!(
                    "Deskside refuses {method} in a person's own browser: it could reach beyond \
                     the agent's tabs. Give the agent a browser of its own for this"
                ));
            }
        }
        Ok(())
    }

    fn closing(&mut self, target: &str) {
        if let Some(page) = self.page(target) {
            page.is_closing = true;
        }
    }

    fn discover(&mut self, asker: Asker, params: &Value) {
        let wanted = params["discover"] == true && rules::admits(&params["filter"], "page");
        let Some(session) = self.sessions.get_mut(&asker.session) else { return };
        if !std::mem::replace(&mut session.discovers, wanted) && wanted {
            for info in Vec::from_iter(self.pages.iter().map(|page| page.info.clone())) {
                self.tell(&asker.session, "Target.targetCreated", &json!({ "targetInfo": info }));
            }
        }
        self.answer(&asker, &json!({}));
    }

    fn attach_to_all(&mut self, asker: Asker, params: &Value) {
        let wants = |kind| params["autoAttach"] == true && rules::admits(&params["filter"], kind);
        let wanted = match (wants("page"), wants("tab")) {
            (true, _) => Attaches::Pages,
            (_, true) => Attaches::Tabs,
            _ => Attaches::Nothing,
        };
        let Some(session) = self.sessions.get_mut(&asker.session) else { return };
        if std::mem::replace(&mut session.attaches, wanted) == Attaches::Nothing
            && wanted != Attaches::Nothing
        {
            let ids = self.pages.iter().map(|page| page.id.clone());
            for id in Vec::from_iter(ids.filter(|id| session.covers(id))) {
                self.attach(&asker.session, &id);
            }
        }
        self.answer_in_turn(asker, json!({}));
    }
}
