//! Carries one agent's CDP connection between the server and its browser.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use deskside_protocol::link::TUNNEL_PATH;
use deskside_protocol::request::Actor;
use deskside_protocol::tools::Part;
use deskside_protocol::{AgentId, TunnelId};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::socket::{self, Socket};
use crate::Config;
use crate::browser::Browser;
use crate::cdp::{Connection, Delivery, Farewell, Inbox};
use crate::metrics::{Counted, Metrics};

/// RFC 6455, section 5.5.
const MAX_REASON_BYTES: usize = 123;
const AGENT_PAUSED: &str = "Paused: an admin has paused this agent. Wait until they resume it, \
                            then carry on with the same connection";
const CLOSE_WITHIN: Duration = Duration::from_secs(5);

pub async fn serve(
    config: Arc<Config>,
    agent: AgentId,
    id: TunnelId,
    browser: Result<Browser, String>,
    halt: watch::Receiver<Option<String>>,
    metrics: Metrics,
) {
    let path = format!("{TUNNEL_PATH}/{id}");
    let mut socket = match socket::dial(&config, &path, MAX_CDP_MESSAGE_BYTES).await {
        Ok(socket) => socket,
        Err(error) => return tracing::warn!(%error, "cannot open a CDP tunnel"),
    };
    let acted = || config.sandbox.presence.note(agent, Actor::Agent, Part::Browser);
    let (code, reason) = match carry(&mut socket, browser, halt, &metrics, acted).await {
        Ok(Farewell::Asked) => (CloseCode::Normal, Farewell::Asked.to_string()),
        Ok(why) => (CloseCode::Again, why.to_string()),
        Err(why) => (CloseCode::Error, why),
    };
    let reason = reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].into();
    // Reading on until the server closes too keeps a reset from overtaking the reason.
    let goodbye = async {
        let _ = socket.close(Some(CloseFrame { code, reason })).await;
        while let Some(Ok(_)) = socket.next().await {}
    };
    let _ = timeout(CLOSE_WITHIN, goodbye).await;
}

async fn carry(
    socket: &mut Socket,
    browser: Result<Browser, String>,
    halt: watch::Receiver<Option<String>>,
    metrics: &Metrics,
    acted: impl Fn(),
) -> Result<Farewell, String> {
    // Held to the end, because that keeps the browser awake.
    let mut browser = browser?;
    let (connection, inbox) = match browser.running().await?.connect().await {
        Ok(connected) => connected,
        Err(why) => return Ok(why),
    };
    let _counted = Counted::new(&metrics.clients);
    let (to_client, from_client) = socket.split();
    let paused = browser.paused.clone();
    let from_client = from_client.inspect(|message| {
        if matches!(message, Ok(Message::Text(_))) && paused.borrow().is_none() {
            acted();
        }
    });
    let ended = inbox.ended.clone();
    let stuck = async {
        ended.cancelled().await;
        sleep(CLOSE_WITHIN).await;
    };
    let why = tokio::select! {
        () = stuck => Farewell::Slow,
        () = inbound(from_client, halt, browser.halted.subscribe(), &connection) => Farewell::Asked,
        sent = outbound(inbox, to_client) => sent.unwrap_or(Farewell::Asked),
    };
    connection.close().await;
    Ok(why)
}

async fn inbound(
    mut from: impl Stream<Item = Result<Message, Error>> + Unpin,
    mut halt: watch::Receiver<Option<String>>,
    mut halted: watch::Receiver<bool>,
    to: &Connection,
) {
    halt.mark_changed();
    loop {
        let message = tokio::select! {
            // No command may overtake a halt.
            biased;
            Ok(()) = halt.changed() => None,
            Ok(()) = halted.changed() => None,
            message = from.next() => Some(message),
        };
        let Some(message) = message else {
            let own = halted.borrow_and_update().then(|| AGENT_PAUSED.to_owned());
            let why = halt.borrow_and_update().clone().or(own);
            to.halt(why).await;
            continue;
        };
        let Some(Ok(message)) = message else { return };
        match message {
            Message::Text(text) => to.send(text.as_str().to_owned()).await,
            Message::Binary(bytes) => to.send(String::from_utf8_lossy(&bytes).into_owned()).await,
            Message::Close(_) => return,
            _ => {}
        }
    }
}

async fn outbound(
    mut inbox: Inbox,
    mut to: impl Sink<Message, Error = Error> + Unpin,
) -> Result<Farewell, Error> {
    loop {
        // Messages that are already waiting share one write.
        let delivery = match inbox.ready() {
            Some(delivery) => delivery,
            None => {
                to.flush().await?;
                inbox.next().await
            }
        };
        match delivery {
            Delivery::Message(text) => to.feed(Message::text(text)).await?,
            Delivery::End(why) => return to.flush().await.map(|()| why),
        }
    }
}
