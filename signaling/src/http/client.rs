//! Where a request is from, and how it came.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::http::{HeaderMap, Request};
use ipnet::IpNet;

/// The local address that a request came in on, which its sender can therefore reach.
#[derive(Debug, Clone, Copy)]
pub struct Via(pub IpAddr);

/// The client's address: the connection's, or the one that a trusted proxy gives.
#[derive(Debug, Clone, Copy)]
pub struct Remote(pub IpAddr);

/// Whether nobody could read the request on its way: it came by HTTPS, or from this machine.
#[derive(Debug, Clone, Copy)]
pub struct Secure(pub bool);

/// On a request that its client sent to an https address.
#[derive(Debug, Clone, Copy)]
pub struct Https;

/// The two ends of a connection.
#[derive(Debug, Clone, Copy)]
pub struct Ends {
    pub local: IpAddr,
    pub peer: IpAddr,
}

impl Ends {
    pub fn is_within_machine(self) -> bool {
        [self.local, Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].contains(&self.peer)
    }

    pub fn is_from(self, networks: &[IpNet]) -> bool {
        networks.iter().any(|network| network.contains(&self.peer))
    }

    /// Puts the extensions above on a request that came over this connection.
    pub fn mark<B>(self, request: &mut Request<B>, has_tls: bool, trusted: &[IpNet]) {
        let client = self.to_client(request.headers(), trusted);
        let scheme = self.is_from(trusted).then(|| forwarded_scheme(request.headers())).flatten();
        let is_https = scheme.map_or(has_tls, |scheme| {
            scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("wss")
        });
        let extensions = request.extensions_mut();
        extensions.insert(Via(self.local));
        extensions.insert(Remote(client.peer));
        extensions.insert(Secure(is_https || client.is_within_machine()));
        if is_https {
            extensions.insert(Https);
        }
    }

    /// Each proxy adds its caller at the end, and whatever comes before that may be made up.
    fn to_client(mut self, headers: &HeaderMap, trusted: &[IpNet]) -> Self {
        let mut hops = (headers.get_all("x-forwarded-for").iter().rev())
            .flat_map(|value| value.to_str().unwrap_or_default().rsplit(','));
        while self.is_from(trusted)
            && let Some(hop) = hops.next().and_then(|hop| hop_address(hop.trim()))
        {
            self.peer = hop.to_canonical();
        }
        self
    }
}

/// Some load balancers add the client's port.
fn hop_address(hop: &str) -> Option<IpAddr> {
    hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
}

/// Of several, the first is the client's own.
fn forwarded_scheme(headers: &HeaderMap) -> Option<&str> {
    Some(headers.get("x-forwarded-proto")?.to_str().ok()?.split(',').next()?.trim())
}

/// What limits count by: an IPv4 address, or an IPv6 network, since one host has a whole /64.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(host) => Ipv6Addr::from_bits(host.to_bits() & (u128::MAX << 64)).into(),
        host => host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_says_who_the_client_is_and_how_it_came() {
        let trusted = ["10.0.0.0/30".parse().unwrap()];
        for (from, forwarded, expected, is_https) in [
            ("192.0.2.1", "198.51.100.1", "192.0.2.1", false),
            ("10.0.0.4", "198.51.100.1", "10.0.0.4", false),
            ("10.0.0.1", "198.51.100.1, 192.0.2.1", "192.0.2.1", true),
            ("10.0.0.1", "198.51.100.1, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1", true),
            ("10.0.0.1", "192.0.2.1, unknown", "10.0.0.1", true),
            ("10.0.0.1", "[2001:db8::7]:4711", "2001:db8::", true),
        ] {
            let request = Request::builder().header("x-forwarded-proto", "https");
            let mut request = request.header("x-forwarded-for", forwarded).body(()).unwrap();
            let ends = Ends { local: "10.9.9.9".parse().unwrap(), peer: from.parse().unwrap() };
            ends.mark(&mut request, false, &trusted);
            let Remote(client) = request.extensions().get().copied().unwrap();
            assert_eq!(network_of(client).to_string(), expected);
            assert_eq!(request.extensions().get::<Secure>().unwrap().0, is_https, "{from}");
        }
    }
}
