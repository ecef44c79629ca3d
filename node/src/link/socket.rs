//! Dials the server's WebSockets.

use std::time::Duration;

use deskside_protocol::limits::MAX_MESSAGE_BYTES;
use deskside_protocol::link::{LINK_PATH, VERSIONS_HEADER, Versions};
use hyper_util::client::proxy::matcher::Matcher;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::{HeaderValue, StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, client_async_tls_with_config, tungstenite,
};

use super::proxy::{self, Unreached};
use crate::Config;

const DIAL_WITHIN: Duration = Duration::from_secs(10);
/// The library clears this much before each read, which small messages would pay for.
const READ_BYTES: usize = 32 << 10;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("the server does not accept this node's token")]
    Token,
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("{0}")]
    Protocol(String),
    #[error("the server fell silent")]
    Silent,
    #[error("the server closed the connection")]
    Closed,
    #[error("the server sent more than the node could keep up with")]
    Flooded,
    #[error(transparent)]
    Unreached(#[from] Unreached),
    #[error(transparent)]
    Other(Box<tungstenite::Error>),
}

impl From<tungstenite::Error> for SocketError {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Http(response) => match response.status() {
                StatusCode::UNAUTHORIZED => Self::Token,
                status => Self::Status(status),
            },
            error => Self::Other(Box::new(error)),
        }
    }
}

pub async fn dial(config: &Config, path: &str, max_bytes: usize) -> Result<Socket, SocketError> {
    Ok(handshake(config, path, max_bytes).await?.0)
}

/// Dials the link, and gives the newest protocol version that the server speaks too.
pub async fn dial_link(config: &Config) -> Result<(Socket, u32), SocketError> {
    let (socket, answer) = handshake(config, LINK_PATH, MAX_MESSAGE_BYTES).await?;
    let named = answer.headers().get(VERSIONS_HEADER);
    let server = named.and_then(|it| Versions::parse(it.to_str().ok()?)).unwrap_or(Versions::FIRST);
    Ok((socket, Versions::agree(Versions::SPOKEN, server).map_err(SocketError::Protocol)?))
}

async fn handshake(
    config: &Config,
    path: &str,
    max_bytes: usize,
) -> Result<(Socket, tungstenite::handshake::client::Response), SocketError> {
    let base = config.server.as_str().trim_end_matches('/').replacen("http", "ws", 1);
    let mut request = format!("{base}{path}").into_client_request()?;
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", config.token))
        .map_err(|_| SocketError::Token)?;
    bearer.set_sensitive(true);
    request.headers_mut().insert(header::AUTHORIZATION, bearer);
    let bounds = (WebSocketConfig::default().read_buffer_size(READ_BYTES))
        .max_message_size(Some(max_bytes))
        .max_frame_size(Some(max_bytes));
    let dialled = async {
        let stream = proxy::connect(&config.server, &Matcher::from_env()).await?;
        Ok(client_async_tls_with_config(request, stream, Some(bounds), None).await?)
    };
    timeout(DIAL_WITHIN, dialled).await.map_err(|_| SocketError::Silent)?
}
