//! The media port: its sockets, the candidates that name it, and the way out through it.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use deskside_rtc_io::{
    Burst, Cut, Lines, RELIABLE, Sender, Socket, candidates, interfaces, listen,
};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;

use super::Config;
use crate::metrics::Metrics;

/// How many free UDP ports are tried for one whose TCP twin is free too.
const TRIES: usize = 16;
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub struct Port {
    pub local: SocketAddr,
    public: Vec<IpAddr>,
    takes_tcp: bool,
    sender: Arc<Sender>,
    pub lines: Arc<Lines>,
    metrics: Arc<Metrics>,
}

impl Port {
    /// The socket belongs to `runtime`, and TCP is served in the current one.
    pub fn bind(
        config: &Config,
        runtime: &Handle,
        lines: Arc<Lines>,
        metrics: Arc<Metrics>,
    ) -> io::Result<(Arc<Self>, Socket)> {
        let mut tries = if config.listen.port() == 0 { TRIES } else { 1 };
        let (socket, listeners) = loop {
            let socket = {
                let _within = runtime.enter();
                Socket::bind(config.listen)?
            };
            let addresses = tcp_addresses(socket.local_addr(), config.http, &interfaces());
            let listeners: Vec<_> = addresses.into_iter().map(listen).collect();
            tries -= 1;
            if tries == 0 || listeners.iter().all(Result::is_ok) {
                break (socket, listeners);
            }
        };
        let local = socket.local_addr();
        for error in listeners.iter().filter_map(|listener| listener.as_ref().err()) {
            tracing::warn!(
                "cannot use TCP {local} for media: {error}; viewers without UDP will need another \
                 route until the port is free or media_listen is changed"
            );
        }
        let takes_tcp = listeners.is_empty() || listeners.iter().any(Result::is_ok);
        let (public, sender) = (config.public_addresses.clone(), socket.sender());
        let port = Arc::new(Self { local, public, takes_tcp, sender, lines, metrics });
        for listener in listeners.into_iter().flatten() {
            tokio::spawn(port.clone().accept(listener));
        }
        Ok((port, socket))
    }

    /// Where a peer's datagrams may arrive, and the candidates that it is told.
    pub fn addresses(&self, via: IpAddr) -> (Vec<SocketAddr>, Vec<String>) {
        let mut local = candidates(self.local, via);
        let public = self.public.iter().map(|&ip| SocketAddr::new(ip, self.local.port()));
        let public = public.filter(|address| !local.contains(address));
        let named: Vec<_> = public.chain(local.iter().copied()).collect();
        if !local.is_empty() {
            local.push(RELIABLE);
        }
        (local, describe(&named, self.takes_tcp))
    }

    pub fn send(&self, burst: &mut Burst) {
        for run in burst.runs() {
            let unsent =
                if run.source == RELIABLE { self.lines.send(run) } else { self.sender.send(run) };
            if unsent > 0 {
                self.metrics.dropped.unsent_datagram.inc_by(unsent as u64);
            }
        }
        burst.clear();
    }

    pub async fn serve(self: Arc<Self>, stream: TcpStream) {
        match self.lines.serve(stream).await {
            Ok(()) => {}
            Err(Cut::Refused) => self.metrics.dropped.stray_connection.inc(),
            Err(Cut::Stalled) => self.metrics.dropped.stalled_connection.inc(),
        }
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = self.lines.closed() => return,
            };
            match accepted {
                Ok((stream, _)) => drop(tokio::spawn(self.clone().serve(stream))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a media connection");
                    tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
                }
            }
        }
    }
}

/// Where to listen for ICE-TCP: wherever UDP does and the HTTP listener does not.
fn tcp_addresses(
    udp: SocketAddr,
    http: Option<SocketAddr>,
    interfaces: &[IpAddr],
) -> Vec<SocketAddr> {
    let Some(http) = http.filter(|http| http.port() == udp.port()) else { return vec![udp] };
    let covers = |bound: SocketAddr, ip: IpAddr| {
        bound.ip() == ip || (bound.ip().is_unspecified() && (bound.is_ipv6() || ip.is_ipv4()))
    };
    let each = if udp.ip().is_unspecified() { interfaces } else { &[udp.ip()] };
    let is_scoped = |ip| matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
    let left = each.iter().filter(|&&ip| covers(udp, ip) && !covers(http, ip) && !is_scoped(ip));
    left.map(|&ip| SocketAddr::new(ip, udp.port())).collect()
}

/// Host candidates, best first, with every UDP one above every TCP one (RFC 8445, section 5.1.2).
fn describe(addresses: &[SocketAddr], tcp: bool) -> Vec<String> {
    let kinds = [("udp", 126_u32, ""), ("tcp", 90, " tcptype passive")];
    let kinds = kinds.into_iter().take(1 + usize::from(tcp));
    let all = kinds.flat_map(|kind| addresses.iter().map(move |address| (kind, address)));
    let line = |(index, ((protocol, rank, rest), address)): (u32, ((_, u32, _), &SocketAddr))| {
        let priority: u32 = rank * (1 << 24) + (u32::from(u16::MAX) - index) * 256 + 255;
        let (ip, port) = (address.ip(), address.port());
        format!("candidate:{index} 1 {protocol} {priority} {ip} {port} typ host{rest}")
    };
    (1..).zip(all).map(line).collect()
}

/// Puts `candidates` wherever the answer has some.
pub fn with_candidates(answer: &str, candidates: &[String]) -> String {
    let (mut text, mut follows) = (String::new(), false);
    for line in answer.lines() {
        let is_candidate = line.starts_with("a=candidate:");
        if !is_candidate {
            text.extend([line, "\r\n"]);
        } else if !follows {
            text.extend(candidates.iter().flat_map(|candidate| ["a=", candidate, "\r\n"]));
        }
        follows = is_candidate;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tcp_listens_wherever_udp_does_and_http_does_not() {
        let interfaces = ["127.0.0.1", "192.0.2.7", "fe80::1", "2001:db8::7"];
        let interfaces = interfaces.map(|ip| ip.parse().unwrap());
        for (udp, http, expected) in [
            ("0.0.0.0:7", "0.0.0.0:8", "0.0.0.0:7"),
            ("0.0.0.0:7", "0.0.0.0:7", ""),
            ("127.0.0.1:7", "[::]:7", ""),
            ("0.0.0.0:7", "127.0.0.1:7", "192.0.2.7:7"),
            ("192.0.2.7:7", "127.0.0.1:7", "192.0.2.7:7"),
            ("[::]:7", "0.0.0.0:7", "[2001:db8::7]:7"),
        ] {
            let found = tcp_addresses(udp.parse().unwrap(), http.parse().ok(), &interfaces);
            assert_eq!(found.iter().map(ToString::to_string).collect::<String>(), expected);
        }
    }
}
