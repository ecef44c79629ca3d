//! Reaches the server, through the HTTP proxy that the environment names if there is one.

use std::net::{IpAddr, UdpSocket};

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;
use tower_service::Service;
use url::{Host, Url};

/// None of these quotes a proxy's password.
#[derive(Debug, thiserror::Error)]
pub enum Unreached {
    #[error("the server's address is not an http or https one")]
    Address,
    #[error("cannot connect to the server: {0}")]
    Direct(String),
    #[error(
        "the proxy {0} is not a plain HTTP one. Name an http:// proxy in HTTPS_PROXY or \
         HTTP_PROXY, or list the server in NO_PROXY"
    )]
    Unsupported(Uri),
    #[error(
        "the proxy {proxy} did not open a way to the server: {cause}. It must allow CONNECT to \
         the server's port, and a user name and password go in its address. To go around it, \
         list the server in NO_PROXY"
    )]
    Proxy { proxy: Uri, cause: String },
}

pub async fn connect(server: &Url, proxies: &Matcher) -> Result<TcpStream, Unreached> {
    let (host, port) =
        server.host().zip(server.port_or_known_default()).ok_or(Unreached::Address)?;
    let target = format!("{}://{host}:{port}", server.scheme());
    let target: Uri = target.parse().map_err(|_| Unreached::Address)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = proxies.intercept(&target).filter(|_| !is_this_machine(&host)) else {
        let stream =
            tcp.call(target).await.map_err(|error| Unreached::Direct(root_cause(&error)))?;
        return Ok(stream.into_inner());
    };
    if proxy.uri().scheme_str() != Some("http") {
        return Err(Unreached::Unsupported(proxy.uri().clone()));
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    match tunnel.call(target).await {
        Ok(stream) => Ok(stream.into_inner()),
        Err(error) => {
            Err(Unreached::Proxy { proxy: proxy.uri().clone(), cause: root_cause(&error) })
        }
    }
}

/// Only one of this machine's own addresses can be bound.
fn is_this_machine(host: &Host<&str>) -> bool {
    let ip: IpAddr = match *host {
        Host::Domain(name) => return name == "localhost",
        Host::Ipv4(ip) => ip.into(),
        Host::Ipv6(ip) => ip.into(),
    };
    UdpSocket::bind((ip, 0)).is_ok()
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    async fn listener() -> (TcpListener, std::net::SocketAddr) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        (listener, address)
    }

    /// Dials a name that only the proxy knows. Returns the request that it saw, too.
    async fn through(status: &str) -> (String, Result<u8, Unreached>) {
        let (listener, address) = listener().await;
        let proxies = Matcher::builder().https(format!("http://ann:hunter2@{address}")).build();
        let proxy = async {
            let mut client = BufReader::new(listener.accept().await.unwrap().0);
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                assert!(client.read_line(&mut request).await.unwrap() > 0);
            }
            client.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).await.unwrap();
            if let Ok(byte) = client.read_u8().await {
                client.write_u8(byte + 1).await.unwrap();
            }
            request
        };
        let node = async {
            let mut stream = connect(&"https://desk.invalid".parse().unwrap(), &proxies).await?;
            stream.write_u8(7).await.unwrap();
            Ok(stream.read_u8().await.unwrap())
        };
        tokio::join!(proxy, node)
    }

    #[tokio::test]
    async fn a_proxy_is_asked_for_the_server_by_name_with_its_credentials() {
        let (request, answer) = through("200 OK").await;
        assert!(request.starts_with("CONNECT desk.invalid:443 HTTP/1.1\r\n"), "{request}");
        assert!(request.contains("Proxy-Authorization: Basic YW5uOmh1bnRlcjI=\r\n"));
        assert_eq!(answer.unwrap(), 8);
    }

    #[tokio::test]
    async fn a_refusal_names_the_proxy_and_the_way_out_but_not_the_password() {
        let message = through("407 Who").await.1.unwrap_err().to_string();
        for part in ["http://127.0.0.1:", "authorization", "NO_PROXY"] {
            assert!(message.contains(part) && !message.contains("hunter2"), "{message}");
        }
    }

    #[tokio::test]
    async fn a_socks_proxy_is_refused_in_words_and_this_machine_needs_none() {
        let (_listener, address) = listener().await;
        let proxies = Matcher::builder().all(format!("socks5://{address}")).build();
        let far = connect(&"https://desk.invalid".parse().unwrap(), &proxies).await;
        assert!(matches!(far, Err(Unreached::Unsupported(_))));
        connect(&format!("http://{address}").parse().unwrap(), &proxies).await.unwrap();
    }
}
