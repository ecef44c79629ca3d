//! Publishes a recording, over WHIP or as plain RTP, until it is interrupted.

pub mod recording;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rtc::peer_connection::event::RTCPeerConnectionEvent as Event;
use rtc::peer_connection::state::RTCPeerConnectionState as State;
use rtc::sansio::Protocol;
use rtc::shared::marshal::Marshal;
use tokio::net::UdpSocket;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::recording::{Recording, SSRC};
use crate::options::{Publish, checked_token};
use crate::peer::{Peer, no_path};
use crate::server::Http;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The file is held in memory.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub async fn run(options: &Publish, stop: &CancellationToken) -> Result<()> {
    let mut recording = read(options).with_context(|| options.file.display().to_string())?;
    let period = Duration::from_secs(1) / options.fps;
    let url = (Url::parse(&options.to).ok())
        .filter(|url| ["http", "https", "rtp"].contains(&url.scheme()))
        .context("the address must start with http://, https:// or rtp://")?;
    if url.scheme() == "rtp" {
        let sending = send_plain(&url, &mut recording, period);
        return stop.run_until_cancelled(sending).await.unwrap_or(Ok(()));
    }
    let http = Http::new(url.clone(), options.token.as_deref().map(checked_token).transpose()?)?;
    let mut peer = Peer::sending(http.local_ip().await?, &[("", SSRC)])?;
    let (answer, resource) = http.offer(url, peer.offer()?).await?;
    let sending = send_secure(&mut peer, answer, &mut recording, period);
    let outcome = stop.run_until_cancelled(sending).await.unwrap_or(Ok(()));
    let _ = http.delete(resource).await;
    peer.close();
    outcome
}

fn read(options: &Publish) -> Result<Recording> {
    let bytes = std::fs::metadata(&options.file)?.len();
    ensure!(bytes <= MAX_FILE_BYTES, "it is over 1 GiB: use a shorter one, which is looped");
    Recording::parse(&std::fs::read(&options.file)?, options.fps)
}

async fn send_plain(url: &Url, recording: &mut Recording, period: Duration) -> Result<()> {
    let addresses = url.socket_addrs(|| None).context("give the address as rtp://HOST:PORT")?;
    let to = addresses.first().context("the host has no address")?;
    let socket = UdpSocket::bind(if to.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await?;
    eprintln!("Publishing");
    let mut ticks = tokio::time::interval(period);
    loop {
        ticks.tick().await;
        for packet in recording.next_frame()? {
            socket.send_to(&packet.marshal()?, to).await.context("cannot send")?;
        }
    }
}

async fn send_secure(
    peer: &mut Peer,
    answer: String,
    recording: &mut Recording,
    period: Duration,
) -> Result<()> {
    peer.accept(answer.clone())?;
    let sender = peer.rtc.get_senders().next().context("the server declined the video")?;
    let (mut connected, mut due) = (false, Instant::now() + CONNECT_TIMEOUT);
    loop {
        while let Some(event) = peer.poll_event() {
            match event {
                Event::OnConnectionStateChangeEvent(State::Connected) if !connected => {
                    eprintln!("Publishing");
                    (connected, due) = (true, Instant::now());
                }
                Event::OnConnectionStateChangeEvent(State::Failed | State::Closed) => {
                    bail!("the server ended the media connection, or it broke");
                }
                _ => {}
            }
        }
        // A recording cannot answer a request for a keyframe.
        while peer.rtc.poll_read().is_some() {}
        let now = Instant::now();
        if now >= due {
            ensure!(connected, no_path(&answer));
            let mut sender = peer.rtc.rtp_sender(sender).context("the video track ended")?;
            for packet in recording.next_frame()? {
                sender.write_rtp(now, packet)?;
            }
            due += period;
        }
        peer.turn(due).await?;
    }
}
