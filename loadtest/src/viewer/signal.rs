//! How a viewer attaches to a session and leaves it: the page's socket, or WHEP.

use anyhow::{Context, Result, bail};
use deskside_protocol::Quality;
use deskside_protocol::control::Notice;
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
        let mut signal = Self::Page(Box::new(api.open_socket().await?));
        signal.send(&FromPage::Offer { sdp, quality: Some(quality) }).await?;
        Ok(signal)
    }

    pub async fn send(&mut self, message: &FromPage) -> Result<()> {
        let Self::Page(socket) = self else { bail!("a WHEP player has no socket") };
        // If the server has already hung up, its reason is waiting to be read.
        let _ = socket.send(Message::text(serde_json::to_string(message)?)).await;
        Ok(())
    }

    /// Returns once the agent is running again. Merely leaving would keep it paused for a while.
    pub async fn give_back(&mut self) -> Result<()> {
        self.send(&FromPage::GiveBack { note: Some("This was a load test.".into()) }).await?;
        loop {
            if let ToPage::Notice { notice: Notice::Released { .. } } = self.next().await? {
                return Ok(());
            }
        }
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
