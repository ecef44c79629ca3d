//! Finds the debugging port that a browser's owner has opened, and checks that it is safe to use.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::{BrowserConfig, platform};

/// The browser writes its port there, and on a second line the path of its WebSocket.
const PORT_FILE: &str = "DevToolsActivePort";
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const SWITCH: &str = "chrome://inspect/#remote-debugging (edge://inspect in Edge)";

#[derive(Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub port: u16,
    pub path: String,
}

/// The first browser that is open with remote debugging on. Looking asks its owner nothing.
pub async fn find(config: &BrowserConfig) -> Result<Endpoint, String> {
    let usual = platform::current().own_browsers;
    let folders = config.own_data.clone().map_or_else(usual, |named| vec![named]);
    let mut unfit = None;
    for folder in &folders {
        match look_in(folder).await {
            Ok(Some(endpoint)) => return Ok(endpoint),
            Ok(None) => {}
            Err(why) => unfit = unfit.or(Some(why)),
        }
    }
    Err(unfit.unwrap_or_else(|| not_open(config.own_data.as_ref())))
}

fn not_open(named: Option<&PathBuf>) -> String {
    let (which, or) = match named {
        Some(_) => ("the browser that own_browser_data names is not", "check that setting"),
        None => ("no Chrome, Edge or Chromium is", "name its folder in own_browser_data"),
    };
    format!(
        "{which} open with remote debugging on. On that machine, open it and turn that on at \
         {SWITCH}, or {or}"
    )
}

/// `None` if no browser listens. The file outlasts the browser that wrote it.
async fn look_in(folder: &Path) -> Result<Option<Endpoint>, String> {
    let written = tokio::fs::read_to_string(folder.join(PORT_FILE)).await;
    let Some(endpoint) = written.ok().as_deref().and_then(parse) else { return Ok(None) };
    let port = endpoint.port;
    if is_another_users(port).await {
        return Err(format!(
            "another user's program listens on the browser's debugging port, {port}. Run the node \
             as the browser's user, or turn remote debugging off and on again at {SWITCH}"
        ));
    }
    match timeout(ANSWER_WITHIN, status_line(port)).await {
        Ok(Ok(line)) if line.ends_with(b" 404") => Ok(Some(endpoint)),
        Ok(Ok(line)) if line.ends_with(b" 200") => Err(format!(
            "the browser's debugging port asks nobody, so the agent could list and close every \
             tab through it. Start the browser without --remote-debugging-port, and turn remote \
             debugging on at {SWITCH}"
        )),
        _ => Ok(None),
    }
}

fn parse(written: &str) -> Option<Endpoint> {
    let mut lines = written.trim_start_matches('\u{feff}').lines().map(str::trim);
    let (port, path) = (lines.next()?.parse().ok().filter(|port| *port != 0)?, lines.next()?);
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte));
    (is_plain && path.starts_with("/devtools/browser"))
        .then(|| Endpoint { port, path: path.into() })
}

/// A browser that asks its owner about each connection serves nothing over plain HTTP.
async fn status_line(port: u16) -> std::io::Result<[u8; 12]> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let request = format!("GET /json/version HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut line = [0; "HTTP/1.1 404".len()];
    stream.read_exact(&mut line).await?;
    Ok(line)
}

/// Only Linux tells.
async fn is_another_users(port: u16) -> bool {
    let read = async |file| tokio::fs::read_to_string(file).await.unwrap_or_default();
    let status = read("/proc/self/status").await;
    let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"));
    let user = ids.and_then(|ids| ids.split_whitespace().nth(1));
    let sockets = read("/proc/net/tcp").await + &read("/proc/net/tcp6").await;
    listeners(&sockets, port).any(|owner| Some(owner) != user)
}

/// The users who listen on a port, from the kernel's table of sockets.
fn listeners(sockets: &str, port: u16) -> impl Iterator<Item = &str> {
    const LISTENING: &str = "0A";
    let port = format!(":{port:04X}");
    sockets.lines().filter_map(move |line| match Vec::from_iter(line.split_whitespace())[..] {
        [_, local, _, LISTENING, _, _, _, user, ..] if local.ends_with(&port) => Some(user),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_file_gives_a_port_and_a_browsers_path_or_nothing() {
        let expected = Some(Endpoint { port: 9222, path: "/devtools/browser/a-1".into() });
        assert_eq!(parse("9222\n/devtools/browser/a-1"), expected);
        assert_eq!(parse("\u{feff}9222\r\n/devtools/browser/a-1\r\n"), expected);
        for path in ["", "/devtools/page/1", "@example.com/", "/devtools/browser/../x y"] {
            assert_eq!(parse(&format!("9222\n{path}")), None, "{path}");
        }
        for port in ["", "0", "65536", "host:1"] {
            assert_eq!(parse(&format!("{port}\n/devtools/browser/a")), None, "{port}");
        }
    }

    #[test]
    fn only_a_listening_socket_names_a_ports_user() {
        let sockets = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid
            0: 0100007F:2406 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1001 0 7
            1: 0100007F:2406 0100007F:9C40 06 00000000:00000000 03:00000F00 00000000     0 0 0
            2: 0100007F:2407 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1002 0 8";
        assert_eq!(Vec::from_iter(listeners(sockets, 9222)), ["1001"]);
    }
}
