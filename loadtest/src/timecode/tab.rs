//! The tab that shows the time code in the agent's browser, driven over CDP.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::PageClock;
use crate::server::{Socket, dial};

/// Long enough for a node to start its browser.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_PROBES: usize = 20;
const PROBE_EVERY: Duration = Duration::from_secs(2);

pub struct Tab {
    pub clock: watch::Receiver<PageClock>,
    stop: CancellationToken,
    task: JoinHandle<Result<()>>,
}

impl Tab {
    pub async fn open(cdp_url: &Url, scroll: u16) -> Result<Self> {
        let mut cdp = Cdp::connect(cdp_url).await?;
        let created = cdp.call("Target.createTarget", json!({"url": "about:blank"})).await?;
        let target = created["targetId"].clone();
        let (publish, clock) = match cdp.show_page(&target, scroll).await {
            Ok(clock) => watch::channel(clock),
            Err(error) => {
                let _ = cdp.close(&target).await;
                return Err(error);
            }
        };
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            while tokio::time::timeout(PROBE_EVERY, stopped.cancelled()).await.is_err() {
                // A missed probe leaves the last estimate, which stays good for minutes.
                if let Some(Ok((asked, page_ms, answered))) =
                    stopped.run_until_cancelled(cdp.probe()).await
                {
                    publish.send_modify(|clock| clock.refine(asked, page_ms, answered));
                }
            }
            cdp.close(&target).await
        });
        Ok(Self { clock, stop, task })
    }

    pub async fn close(self) -> Result<()> {
        self.stop.cancel();
        self.task.await?
    }
}

pub struct Cdp {
    socket: Socket,
    last_id: u64,
    /// Calls go to this page once it is set, and before that to the browser.
    session: Option<Value>,
}

impl Cdp {
    pub async fn connect(cdp_url: &Url) -> Result<Self> {
        Ok(Self { socket: dial(cdp_url, None).await?, last_id: 0, session: None })
    }

    pub async fn hang_up(mut self) {
        let _ = self.socket.close(None).await;
    }

    async fn show_page(&mut self, target: &Value, scroll: u16) -> Result<PageClock> {
        let attach = json!({"targetId": target, "flatten": true});
        self.session = Some(self.call("Target.attachToTarget", attach).await?["sessionId"].take());
        let html = Value::from(include_str!("page.html"));
        self.evaluate(&format!("document.write({html}); document.close()")).await?;
        self.call("Page.bringToFront", json!({})).await?;
        // Before the animation starts, while the page answers fastest.
        let (asked, page_ms, answered) = self.probe().await?;
        let mut clock = PageClock::new(asked, page_ms, answered);
        for _ in 1..FIRST_PROBES {
            let (asked, page_ms, answered) = self.probe().await?;
            clock.refine(asked, page_ms, answered);
        }
        self.evaluate(&format!("start({scroll})")).await?;
        Ok(clock)
    }

    async fn probe(&mut self) -> Result<(Instant, f64, Instant)> {
        let asked = Instant::now();
        let page_ms = self.evaluate("performance.now()").await?.as_f64();
        Ok((asked, page_ms.context("the page did not tell the time")?, Instant::now()))
    }

    async fn close(mut self, target: &Value) -> Result<()> {
        self.session = None;
        self.call("Target.closeTarget", json!({"targetId": target})).await?;
        self.hang_up().await;
        Ok(())
    }

    async fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let mut reply = self.call("Runtime.evaluate", json!({"expression": expression})).await?;
        if let Some(thrown) = reply.get("exceptionDetails") {
            bail!("the page's script failed: {}", thrown["exception"]["description"]);
        }
        Ok(reply["result"]["value"].take())
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        let exchange = async {
            self.socket.send(Message::text(request.to_string())).await?;
            loop {
                let text = match self.socket.next().await.context("the CDP connection closed")?? {
                    Message::Text(text) => text,
                    Message::Close(Some(why)) => bail!("the CDP connection closed: {}", why.reason),
                    _ => continue,
                };
                let mut reply: Value = serde_json::from_str(&text)?;
                if reply["id"] == self.last_id {
                    if let Some(error) = reply.get("error") {
                        bail!("the browser refused {method}: {}", error["message"]);
                    }
                    return Ok(reply["result"].take());
                }
            }
        };
        let reply = tokio::time::timeout(CALL_TIMEOUT, exchange).await;
        reply.with_context(|| format!("the browser did not answer {method}"))?
    }
}
