//! The ports, the addresses that viewers are given, and the kernel's room for video.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};

use deskside_rtc_io::{KERNEL_BUFFER_BYTES, Socket};
use url::Host;

use super::Check;
use crate::settings::Settings;

pub fn http_port(listen: SocketAddr) -> Check {
    const NAME: &str = "http-port";
    match TcpListener::bind(listen) {
        Ok(_) => Check::ok(NAME, format!("TCP {listen} is free.")),
        Err(error) => unusable(NAME, format!("TCP {listen}"), "listen", &error),
    }
}

pub fn media_port(media: SocketAddr, listen: SocketAddr, interfaces: &[IpAddr]) -> Check {
    const NAME: &str = "media-port";
    if let Err(error) = Socket::bind(media) {
        return unusable(NAME, format!("UDP {media}"), "media_listen", &error);
    }
    // On the same port, ICE-TCP shares the HTTP listener, and has its own wherever that is not.
    let is_shared = media.port() != 0 && media.port() == listen.port();
    let own: Vec<SocketAddr> = match is_shared {
        false => vec![media],
        true if listen.ip().is_unspecified() => Vec::new(),
        true => (interfaces.iter().copied())
            .filter(|ip| *ip != listen.ip() && is_offered(*ip, media.ip()))
            .map(|ip| SocketAddr::new(ip, media.port()))
            .collect(),
    };
    for address in &own {
        if let Err(error) = TcpListener::bind(address) {
            return unusable(NAME, format!("TCP {address}"), "media_listen", &error);
        }
    }
    let tcp = own.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(", ");
    Check::ok(
        NAME,
        match (is_shared, own.is_empty()) {
            (false, _) => format!("UDP and TCP {media} are free."),
            (true, true) => format!("UDP {media} is free."),
            (true, false) => format!("UDP {media} is free, and so is TCP {tcp}."),
        },
    )
}

pub fn turn(urls: &[String]) -> Option<Check> {
    let found = format!("Viewers are offered a relay at {}.", urls.join(", "));
    let advice = "This check does not contact it. It must have the same `turn_secret`, and be \
                  able to reach the media port.";
    (!urls.is_empty()).then(|| Check::ok("turn", found).note(advice))
}

fn unusable(name: &'static str, port: String, setting: &str, error: &io::Error) -> Check {
    let (found, advice) = match error.kind() {
        ErrorKind::AddrInUse => (
            "is in use".into(),
            "Stop what has it, which may be Deskside itself, or choose another port in",
        ),
        ErrorKind::AddrNotAvailable => (
            "is not an address of this machine".into(),
            "Behind NAT, the outside address goes in `public_addresses`. Put 0.0.0.0, or one of this machine's addresses, in",
        ),
        ErrorKind::PermissionDenied => (
            "is not allowed to this user".into(),
            "The packaged service may bind it, with CAP_NET_BIND_SERVICE. Without that, choose a port from 1024 up in",
        ),
        _ => (format!("cannot be used: {error}"), "Choose another address in"),
    };
    Check::fail(name, format!("{port} {found}."), format!("{advice} `{setting}`."))
}

pub fn addresses(settings: &Settings, media: SocketAddr, interfaces: &[IpAddr]) -> Check {
    const NAME: &str = "addresses";
    // Port 0 is another one on each start, which no firewall or address can name.
    let fixed = |port| if port == 0 { Settings::default().listen.port() } else { port };
    let port = fixed(media.port());
    let public_host = settings.public_url.as_ref().and_then(|url| url.host());
    let public_ip: Option<IpAddr> = match public_host {
        Some(Host::Ipv4(ip)) => Some(ip.into()),
        Some(Host::Ipv6(ip)) => Some(ip.into()),
        _ => None,
    };
    let proxied = public_host.is_some_and(|host| host != Host::Domain("localhost"))
        && !public_ip.is_some_and(|ip| ip.is_loopback());
    if media.ip().is_loopback() {
        if proxied || !settings.listen.ip().is_loopback() || !settings.public_addresses.is_empty() {
            return Check::warn(
                NAME,
                "Video is served on loopback, so other machines get it only by the slower WebSocket.",
                format!(
                    "Set `media_listen = \"0.0.0.0:{port}\"`, and open that port to UDP and TCP."
                ),
            );
        }
        return Check::ok(NAME, "Only this machine can watch.").note(format!(
            "For others, set `listen = \"0.0.0.0:{}\"`.",
            fixed(settings.listen.port())
        ));
    }
    let own = interfaces.iter().copied().filter(|ip| is_offered(*ip, media.ip()));
    let offered: Vec<_> = settings.public_addresses.iter().copied().chain(own).collect();
    if offered.is_empty() {
        return Check::warn(
            NAME,
            format!("This machine has no address on {} but loopback.", media.ip()),
            "Connect it to a network. To serve IPv6 too, listen on `[::]`.",
        );
    }
    let list = offered.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(", ");
    let found = format!("Viewers are offered video at {list}.");
    let is_inside = offered.iter().all(|ip| is_private(*ip));
    if proxied
        && is_inside
        && settings.public_addresses.is_empty()
        && !public_ip.is_some_and(is_private)
    {
        return Check::warn(
            NAME,
            format!("{found} The internet cannot reach a private address."),
            format!(
                "For viewers outside, forward port {port} (UDP and TCP) to this machine and put the outside address in `public_addresses`."
            ),
        );
    }
    Check::ok(NAME, found).note(match media.port() {
        0 => format!("Behind a firewall, choose a fixed port, such as {port}, and let it in."),
        _ => format!("A firewall must let in port {port}, UDP and TCP."),
    })
}

fn is_offered(ip: IpAddr, bound: IpAddr) -> bool {
    match ip {
        _ if !bound.is_unspecified() => ip == bound,
        IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local(),
        IpAddr::V6(ip) => bound.is_ipv6() && !ip.is_loopback() && !ip.is_unicast_link_local(),
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip {
        // With the range of carriers' NAT, 100.64.0.0/10.
        IpAddr::V4(ip) => ip.is_private() || matches!(ip.octets(), [100, 64..128, ..]),
        IpAddr::V6(ip) => ip.is_unique_local(),
    }
}

const BUFFERS: &str = "buffers";

pub fn buffers() -> Check {
    let socket = Socket::bind((Ipv4Addr::LOCALHOST, 0).into());
    match socket.and_then(|socket| Ok((socket.buffer_bytes()?, socket.offloads()))) {
        Ok(((receive, send), offloads)) => {
            // Linux reports twice what it granted.
            let factor = if cfg!(target_os = "linux") { 2 } else { 1 };
            judge_buffers((receive / factor, send / factor), offloads)
        }
        Err(error) => Check::warn(
            BUFFERS,
            format!("No UDP socket could be opened on loopback: {error}."),
            "Bring the loopback interface up, and allow this process to use UDP.",
        ),
    }
}

fn judge_buffers((receive, send): (usize, usize), offloads: bool) -> Check {
    let found = format!(
        "UDP gets {} KiB to receive and {} KiB to send, {} segmentation offload.",
        receive >> 10,
        send >> 10,
        if offloads { "with" } else { "without" }
    );
    let wanted = KERNEL_BUFFER_BYTES;
    if receive.min(send) >= wanted {
        return Check::ok(BUFFERS, found);
    }
    let limits = match std::env::consts::OS {
        "linux" => format!("net.core.rmem_max={wanted} net.core.wmem_max={wanted}"),
        _ => format!("kern.ipc.maxsockbuf={}", wanted * 2),
    };
    let advice = format!(
        "With less than {} KiB, a keyframe for many viewers can be dropped. As root, run `sysctl -w {limits}`",
        wanted >> 10
    );
    Check::warn(BUFFERS, found, advice)
}

#[cfg(test)]
mod tests {
    use super::super::Status;
    use super::*;

    #[test]
    fn each_way_of_setting_addresses_gets_its_own_advice() {
        const NAMED: &str = "https://desk.example.com";
        for (media, url, outside, status, words) in [
            ("127.0.0.1:7", "", "", Status::Ok, "Only this machine"),
            ("127.0.0.1:7", "http://localhost:8", "", Status::Ok, "Only this machine"),
            ("127.0.0.1:7", NAMED, "", Status::Warn, "0.0.0.0:7"),
            ("127.0.0.1:0", NAMED, "", Status::Warn, "0.0.0.0:7420"),
            ("0.0.0.0:0", "", "", Status::Ok, "a fixed port"),
            ("0.0.0.0:7", "", "", Status::Ok, "at 10.0.0.5."),
            ("0.0.0.0:7", "http://10.0.0.5", "", Status::Ok, "at 10.0.0.5."),
            ("0.0.0.0:7", NAMED, "", Status::Warn, "public_addresses"),
            ("0.0.0.0:7", NAMED, "192.0.2.9", Status::Ok, "at 192.0.2.9, 10.0.0.5."),
            ("[::]:7", NAMED, "", Status::Ok, "at 10.0.0.5, 2001:db8::5."),
        ] {
            let mut settings = Settings::default();
            settings.public_url = url.parse().ok();
            settings.public_addresses.extend(outside.parse::<IpAddr>());
            let own =
                ["127.0.0.1", "10.0.0.5", "fe80::1", "2001:db8::5"].map(|ip| ip.parse().unwrap());
            let check = addresses(&settings, media.parse().unwrap(), &own);
            assert!(check.status == status && format!("{check:?}").contains(words), "{check:?}");
        }
    }

    #[test]
    fn small_buffers_are_named_with_the_command_that_raises_them() {
        assert_eq!(
            judge_buffers((KERNEL_BUFFER_BYTES, KERNEL_BUFFER_BYTES), true).status,
            Status::Ok
        );
        let small = judge_buffers((KERNEL_BUFFER_BYTES, 208 << 10), false);
        assert!(small.status == Status::Warn && small.found.contains("208 KiB to send"));
        assert!(small.advice.unwrap().contains("sysctl -w"));
    }
}
