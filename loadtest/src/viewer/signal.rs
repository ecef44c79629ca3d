//! How a viewer attaches to a session and leaves it: the page's socket, or WHEP.

use anyhow::{Context, Result, bail};
use deskside_protocol::Quality;
use deskside_protocol::viewer::{FromPage, ToPage};
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use crate::api::{Api, Socket, explain};
use crate::options::Route;

pub enum Signal {
    Page(Box<Socket>),
    Whep { answer: Option<String>, resource: Url },
}

impl Signal {
    /// Sends the offer. The answer comes from [`Self::next`].
    pub async fn attach(api: &Api, route: Route, sdp: String, quality: Quality) -> Result<Self> {
        if route == Route::Whep {
            let (answer, resource) = api.join_whep(sdp, quality).await?;
            return Ok(Self::Whep { answer: Some(answer), resource });
        }
        let mut socket = api.open_socket().await?;
        let offer = serde_json::to_string(&FromPage::Offer { sdp, quality: Some(quality) })?;
        // If the server has already hung up, its reason is waiting to be read.
        let _ = socket.send(Message::text(offer)).await;
        Ok(Self::Page(Box::new(socket)))
    }

    /// The server's next message. A refusal or an ending is an error.
    pub async fn next(&mut self) -> Result<ToPage> {
        let socket = match self {
            Self::Page(socket) => socket,
            Self::Whep { answer, .. } => match answer.take() {
                Some(sdp) => return Ok(ToPage::Answer { sdp }),
                None => return std::future::pending().await,
            },
        };
        loop {
            let message = socket.next().await.and_then(Result::ok);
            let Message::Text(text) = message.context("the server closed the socket")? else {
                continue;
            };
            match serde_json::from_str(&text) {
                Ok(ToPage::Problem { problem }) => return Err(explain(&problem)),
                Ok(ToPage::Ended { reason }) => bail!("the session ended ({reason})"),
                Ok(message) => return Ok(message),
                // A newer server may say more than we know.
                Err(_) => {}
            }
        }
    }

    /// Detaches this viewer only: its owner may be watching the same session.
    pub async fn leave(self, api: &Api) {
        match self {
            Self::Page(mut socket) => drop(socket.as_mut().close(None).await),
            Self::Whep { resource, .. } => drop(api.leave_whep(resource).await),
        }
    }
}
