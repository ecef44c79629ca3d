//! How a viewer attaches and leaves: the page's socket, WHEP, or Janus's API.

use anyhow::{Context, Result, bail};
use deskside_protocol::control::Notice;
use deskside_protocol::viewer::{FromPage, ToPage};
use deskside_protocol::{Channel, Quality};
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use crate::options::Route;
use crate::peer::Peer;
use crate::server::{Http, JanusSession, Server, Socket, explain};

pub enum Signal {
    Page(Box<Socket>),
    Whep { http: Box<Http>, resource: Url },
    Janus(Box<JanusSession>),
}

impl Signal {
    /// Also returns the server's description, once `peer` has it. On the page's socket it comes
    /// later, from [`Self::next`].
    pub async fn attach(
        server: &Server,
        peer: &mut Peer,
        quality: Quality,
        channel: Channel,
    ) -> Result<(Self, Option<String>)> {
        let (http, url) = match server {
            Server::Deskside(api, Route::Page) => {
                let (sdp, quality) = (peer.offer()?, Some(quality));
                let mut signal = Self::Page(Box::new(api.open_socket(channel).await?));
                signal.send(&FromPage::Offer { sdp, quality }).await?;
                return Ok((signal, None));
            }
            Server::Janus(janus) => {
                let (session, offer) = janus.watch().await?;
                session.start(peer.answer(offer.clone())?).await?;
                return Ok((Self::Janus(Box::new(session)), Some(offer)));
            }
            Server::Deskside(api, _) => (&api.http, api.whep_url(quality)),
            Server::Whep(http, url) => (http, url.clone()),
        };
        let (answer, resource) = http.offer(url, peer.offer()?).await?;
        peer.accept(answer.clone())?;
        Ok((Self::Whep { http: Box::new(http.clone()), resource }, Some(answer)))
    }

    pub async fn send(&mut self, message: &FromPage) -> Result<()> {
        let Self::Page(socket) = self else { bail!("a player has no socket") };
        // If the server has already hung up, its reason is waiting to be read.
        let _ = socket.send(Message::text(serde_json::to_string(message)?)).await;
        Ok(())
    }

    /// Returns once the agent is running again. Merely leaving would keep it paused for a while.
    pub async fn give_back(&mut self) -> Result<()> {
        self.send(&FromPage::GiveBack { note: Some("This was a load test.".into()) }).await?;
        loop {
            if let ToPage::Notice { notice: Notice::Released { yours: true, .. } } =
                self.next().await?
            {
                return Ok(());
            }
        }
    }

    /// The server's next message. A refusal or an ending is an error.
    pub async fn next(&mut self) -> Result<ToPage> {
        let Self::Page(socket) = self else { return std::future::pending().await };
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

    /// The refusal or ending that the server sends within `patience`, if any.
    pub async fn last_word(&mut self, patience: std::time::Duration) -> Option<anyhow::Error> {
        let listening = async {
            loop {
                if let Err(error) = self.next().await {
                    return error;
                }
            }
        };
        tokio::time::timeout(patience, listening).await.ok()
    }

    /// Detaches this viewer only: its owner may be watching the same session.
    pub async fn leave(self) {
        match self {
            Self::Page(mut socket) => drop(socket.as_mut().close(None).await),
            Self::Whep { http, resource } => drop(http.delete(resource).await),
            Self::Janus(session) => drop(session.leave().await),
        }
    }
}
