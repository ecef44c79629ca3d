//! Which local addresses to offer as ICE candidates.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// Each candidate multiplies the checks that a peer sends.
const MAX_CANDIDATES: usize = 8;

/// The local address that the system would send from to reach `remote`. Sends nothing.
pub fn route_to(remote: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr =
        if remote.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let probe = UdpSocket::bind((any, 0))?;
    probe.connect(remote)?;
    Ok(probe.local_addr()?.ip())
}

/// The addresses of a socket bound to `bound` to offer as host candidates, best first, to a peer
/// that has already reached this host at `via`.
pub fn candidates(bound: SocketAddr, via: IpAddr) -> Vec<SocketAddr> {
    let interfaces = if bound.ip().is_unspecified() { interfaces() } else { Vec::new() };
    let reachable = reachable(bound.ip(), via, &interfaces);
    reachable.into_iter().map(|ip| SocketAddr::new(ip, bound.port())).collect()
}

/// This host's addresses.
pub fn interfaces() -> Vec<IpAddr> {
    let all = if_addrs::get_if_addrs().unwrap_or_else(|error| {
        tracing::warn!(%error, "cannot list network interfaces");
        Vec::new()
    });
    all.iter().map(if_addrs::Interface::ip).collect()
}

/// The addresses of a socket bound to `bound` that a peer may reach, best first, given that its
/// request has already reached this host at `via`.
fn reachable(bound: IpAddr, via: IpAddr, interfaces: &[IpAddr]) -> Vec<IpAddr> {
    if !bound.is_unspecified() {
        return vec![bound.to_canonical()];
    }
    let via = via.to_canonical();
    // A socket on `::` also takes IPv4.
    let usable = |ip: &IpAddr| {
        !ip.is_unspecified()
            && match ip {
                IpAddr::V4(ip) => !ip.is_link_local(),
                IpAddr::V6(ip) => bound.is_ipv6() && !ip.is_unicast_link_local(),
            }
    };
    // `via` may be only what a proxy reached, so any interface may be the one that the peer sees.
    let mut found = Vec::new();
    let local = interfaces.iter().filter(|ip| ip.is_loopback() && via.is_loopback());
    let outward = interfaces.iter().filter(|ip| !ip.is_loopback());
    for ip in [&via].into_iter().chain(outward).chain(local).copied().filter(usable) {
        if !found.contains(&ip) && found.len() < MAX_CANDIDATES {
            found.push(ip);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(bound: &str, via: &str) -> Vec<String> {
        let interfaces = ["127.0.0.1", "::1", "192.0.2.7", "169.254.1.1", "fe80::1", "2001:db8::7"];
        let interfaces = interfaces.map(|ip| ip.parse().unwrap());
        let found = reachable(bound.parse().unwrap(), via.parse().unwrap(), &interfaces);
        found.iter().map(IpAddr::to_string).collect()
    }

    #[test]
    fn a_socket_on_one_address_offers_only_that() {
        assert_eq!(offered("192.0.2.7", "127.0.0.1"), ["192.0.2.7"]);
    }

    #[test]
    fn a_remote_peer_is_offered_the_address_it_reached_then_the_others_but_no_loopback() {
        assert_eq!(offered("0.0.0.0", "192.0.2.7"), ["192.0.2.7"]);
        assert_eq!(offered("0.0.0.0", "198.51.100.1"), ["198.51.100.1", "192.0.2.7"]);
        assert_eq!(offered("::", "::ffff:192.0.2.7"), ["192.0.2.7", "2001:db8::7"]);
    }

    #[test]
    fn a_peer_that_came_by_loopback_is_offered_every_usable_interface() {
        assert_eq!(offered("0.0.0.0", "127.0.0.1"), ["127.0.0.1", "192.0.2.7"]);
        assert_eq!(offered("::", "::1"), ["::1", "192.0.2.7", "2001:db8::7", "127.0.0.1"]);
    }

    #[test]
    fn an_address_that_the_socket_cannot_serve_is_never_offered() {
        assert_eq!(offered("0.0.0.0", "2001:db8::7"), ["192.0.2.7"]);
        assert_eq!(offered("0.0.0.0", "0.0.0.0"), ["192.0.2.7"]);
    }
}
