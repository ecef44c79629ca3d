//! The addresses that the server hands out, and those that it answers to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use deskside_protocol::AgentId;
use url::{Host, Url};

/// Bridges of containers and virtual machines, which other machines cannot reach.
const HOST_ONLY_INTERFACES: [&str; 5] = ["docker", "br-", "virbr", "vmnet", "cni"];

#[derive(Debug)]
pub struct Addresses {
    bound: SocketAddr,
    public: Option<Url>,
    origin: String,
}

impl Addresses {
    pub fn new(bound: SocketAddr, public: Option<Url>, has_tls: bool) -> Self {
        let outward = reachable(bound.ip());
        let url = public.clone().unwrap_or_else(|| address(has_tls, outward, bound.port()));
        Self { bound, public, origin: url.origin().ascii_serialization() }
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn watch_url(&self, agent: AgentId) -> String {
        format!("{}/agents/{agent}/computer", self.origin)
    }

    pub fn mcp_url(&self, agent: AgentId) -> String {
        format!("{}/api/v1/agents/{agent}/mcp", self.origin)
    }

    pub fn cdp_url(&self, agent: AgentId, token: &str) -> String {
        format!("{}/api/v1/agents/{agent}/cdp?token={token}", self.origin.replacen("http", "ws", 1))
    }

    /// Plain HTTP, which a server with a certificate still takes from its own machine.
    pub fn local(&self) -> Url {
        address(false, local(self.bound.ip()), self.bound.port())
    }

    /// Whether a `Host` header is ours. Any other name may be a stranger's, pointed at this machine
    /// so that their page counts as the same origin.
    pub fn is_our_host(&self, host: &str) -> bool {
        let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
        match url.host() {
            Some(Host::Domain(name)) => {
                name == "localhost" || self.public.as_ref().and_then(Url::host_str) == Some(name)
            }
            address => address.is_some(),
        }
    }

    /// Whether `origin` is a page of ours, on a request to `host`.
    pub fn is_our_origin(&self, origin: &str, host: &str) -> bool {
        let direct = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        origin == self.origin || direct.is_some_and(|direct| direct.eq_ignore_ascii_case(host))
    }

    pub fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// Whether browsers can be told to keep to HTTPS, which they then do for every port of a name.
    pub fn owns_its_name(&self) -> bool {
        self.is_https() && self.public.as_ref().is_some_and(|url| url.port().is_none())
    }
}

/// [`outward`], among this machine's interfaces.
pub fn reachable(bound: IpAddr) -> IpAddr {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let interfaces = interfaces.iter().filter(|interface| interface.is_oper_up());
    outward(bound, interfaces.map(|found| (&*found.name, found.ip())))
}

fn address(has_tls: bool, ip: IpAddr, port: u16) -> Url {
    let scheme = if has_tls { "https" } else { "http" };
    Url::parse(&format!("{scheme}://{}", SocketAddr::new(ip, port))).expect("an address is a host")
}

fn local(bound: IpAddr) -> IpAddr {
    match bound {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        bound => bound,
    }
}

/// The address of a socket on `bound` that another machine is most likely to reach.
fn outward<'a>(bound: IpAddr, interfaces: impl Iterator<Item = (&'a str, IpAddr)>) -> IpAddr {
    let usable = |ip: &IpAddr| match ip {
        IpAddr::V4(ip) => bound.is_ipv4() && !ip.is_link_local(),
        IpAddr::V6(ip) => bound.is_ipv6() && !ip.is_unicast_link_local(),
    };
    interfaces
        .filter(|(_, ip)| bound.is_unspecified() && !ip.is_loopback() && usable(ip))
        .min_by_key(|(name, _)| HOST_ONLY_INTERFACES.iter().any(|start| name.starts_with(start)))
        .map_or_else(|| local(bound), |(_, ip)| ip)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_on_every_interface_hands_out_one_that_others_can_reach() {
        let all = [
            ("lo", "127.0.0.1"),
            ("docker0", "172.17.0.1"),
            ("eth0", "169.254.1.1"),
            ("eth0", "fe80::1"),
            ("eth0", "192.0.2.7"),
            ("eth0", "2001:db8::7"),
        ];
        let chosen = |bound: &str, count| {
            let interfaces = all.iter().take(count).map(|(name, ip)| (*name, ip.parse().unwrap()));
            outward(bound.parse().unwrap(), interfaces).to_string()
        };
        assert_eq!(chosen("0.0.0.0", 6), "192.0.2.7");
        assert_eq!(chosen("::", 6), "2001:db8::7");
        assert_eq!(chosen("0.0.0.0", 1), "127.0.0.1");
        assert_eq!(chosen("127.0.0.1", 6), "127.0.0.1");
    }
}
