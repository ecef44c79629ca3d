//! The WebSocket to a person's own browser, in the form of the pipe that a hub expects.

use std::net::Ipv4Addr;
use std::time::Duration;

use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::endpoint::Endpoint;

const ALLOWED_WITHIN: Duration = Duration::from_secs(120);
const PIPE_BYTES: usize = 256 << 10;

/// The browser answers once its owner has. The pipe ends with the socket, and the socket with it.
pub async fn connect(Endpoint { port, path }: &Endpoint) -> Result<DuplexStream, &'static str> {
    let open = async {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await?;
        stream.set_nodelay(true)?;
        let most = Some(MAX_CDP_MESSAGE_BYTES);
        let config = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
        client_async_with_config(format!("ws://127.0.0.1:{port}{path}"), stream, Some(config)).await
    };
    match timeout(ALLOWED_WITHIN, open).await {
        Ok(Ok((socket, _))) => {
            let (near, far) = tokio::io::duplex(PIPE_BYTES);
            tokio::spawn(carry(socket, far));
            Ok(near)
        }
        Ok(Err(Error::Http(_))) => Err("the browser's owner did not allow the connection"),
        Ok(Err(_)) => Err("the browser closed before its owner allowed the connection"),
        Err(_) => Err("the browser's owner did not allow the connection within two minutes"),
    }
}

/// Neither direction waits for the other, since the hub does not read while it writes.
async fn carry(socket: WebSocketStream<TcpStream>, pipe: DuplexStream) {
    let ((mut sink, mut messages), (reader, mut writer)) = (socket.split(), tokio::io::split(pipe));
    let outward = async {
        let mut commands = BufReader::new(reader).split(0);
        while let Some(command) = commands.next_segment().await.ok()? {
            sink.send(Message::text(String::from_utf8(command).ok()?)).await.ok()?;
        }
        Some(())
    };
    let inward = async {
        while let Some(message) = messages.next().await {
            if let Message::Text(text) = message.ok()? {
                writer.write_all(text.as_bytes()).await.ok()?;
                writer.write_u8(0).await.ok()?;
            }
        }
        Some(())
    };
    tokio::select! {
        _ = outward => {}
        _ = inward => {}
    }
}
