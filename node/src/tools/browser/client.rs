//! The tools' own connection to the browser. It is a client like any other, behind the gate.

use std::collections::HashMap;
use std::time::Duration;

use deskside_protocol::tools::call::ToolCode;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::heard::Heard;
use super::{Outcome, Refusal, refusal};
use crate::browser::Browser;
use crate::cdp::{Connection, Delivery, Inbox};

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const QUEUE: usize = 64;

type Reply = oneshot::Sender<Result<Value, String>>;

struct Command {
    session: Option<String>,
    method: &'static str,
    params: Value,
    reply: Reply,
}

/// It ends with the browser, with its last clone, or when a person takes over.
#[derive(Clone)]
pub struct Client {
    commands: mpsc::Sender<Command>,
    pub heard: watch::Sender<Heard>,
}

impl Client {
    pub async fn connect(browser: &Browser) -> Outcome<Self> {
        let unavailable = |why: String| refusal(ToolCode::Unavailable, why);
        let cdp = (browser.clone().running().await)
            .map_err(|why| unavailable(format!("The browser did not start: {why}")))?;
        let (connection, inbox) = cdp.connect().await.map_err(|it| unavailable(it.to_string()))?;
        let ((commands, queue), heard) = (mpsc::channel(QUEUE), watch::Sender::default());
        let mut paused = browser.paused.subscribe();
        let client = Self { commands, heard: heard.clone() };
        tokio::spawn(async move {
            // Leaving drops what the gate holds back, which would otherwise run after hand-back.
            tokio::select! {
                biased;
                () = async { drop(paused.wait_for(Option::is_some).await) } => {}
                () = carry(&connection, inbox, queue, heard) => {}
            }
            connection.close().await;
        });
        let events = json!({ "behavior": "default", "eventsEnabled": true });
        client.call(None, "Browser.setDownloadBehavior", events).await?;
        Ok(client)
    }

    pub fn is_open(&self) -> bool {
        !self.commands.is_closed()
    }

    pub fn tell(&self, session: &str, method: &'static str, params: Value) {
        drop(self.call(Some(session), method, params));
    }

    /// Sends at once, in order with the others; the future only waits for the reply.
    pub fn call(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Outcome<Value>> + use<> {
        let ((reply, replied), session) = (oneshot::channel(), session.map(str::to_owned));
        let _ = self.commands.try_send(Command { session, method, params, reply });
        async move {
            match timeout(ANSWER_WITHIN, replied).await {
                Ok(Ok(Ok(result))) => Ok(result),
                Ok(Ok(Err(why))) => Err(refusal(ToolCode::Failed, format!("{why}."))),
                Ok(Err(_)) => Err(gone()),
                Err(_) => Err(refusal(
                    ToolCode::Timeout,
                    "The page does not answer. Wait, or close its tab with browser_tabs.",
                )),
            }
        }
    }

    /// The session with a tab, or with a frame that has a process of its own.
    pub async fn attach(&self, target: &str) -> Outcome<String> {
        let known = self.heard.borrow().sessions.get(target).cloned();
        if let Some(session) = known {
            return Ok(session);
        }
        let flat = json!({ "targetId": target, "flatten": true });
        let attached = self.call(None, "Target.attachToTarget", flat).await?;
        let session = attached["sessionId"].as_str().ok_or_else(gone)?;
        self.tell(session, "Page.enable", json!({}));
        Ok(session.to_owned())
    }
}

pub fn gone() -> Refusal {
    refusal(ToolCode::Unavailable, "The tab or the browser went away. Take a new snapshot.")
}

async fn carry(
    connection: &Connection,
    mut inbox: Inbox,
    mut queue: mpsc::Receiver<Command>,
    heard: watch::Sender<Heard>,
) {
    let mut waiting: HashMap<u64, (Option<String>, Reply)> = HashMap::new();
    let mut id = 0;
    loop {
        tokio::select! {
            command = queue.recv() => {
                let Some(Command { session, method, params, reply }) = command else { return };
                id += 1;
                let mut message = json!({ "id": id, "method": method, "params": params });
                if let Some(session) = &session {
                    message["sessionId"] = session.as_str().into();
                }
                waiting.retain(|_, (_, reply)| !reply.is_closed());
                waiting.insert(id, (session, reply));
                connection.send(message.to_string()).await;
            }
            delivery = inbox.next() => {
                let Delivery::Message(text) = delivery else { return };
                let Ok(mut message) = serde_json::from_str::<Value>(&text) else { continue };
                if let Some(method) = message["method"].as_str() {
                    let params = &message["params"];
                    if method == "Target.detachedFromTarget" {
                        waiting.retain(|_, (on, _)| on.as_deref() != params["sessionId"].as_str());
                    }
                    heard.send_if_modified(|heard| heard.note(method, params));
                } else if let Some((_, reply)) = message["id"].as_u64().and_then(|id| waiting.remove(&id)) {
                    let error = message["error"]["message"].as_str().map(str::to_owned);
                    let _ = reply.send(error.map_or_else(|| Ok(message["result"].take()), Err));
                }
            }
        }
    }
}
