//! Times the data channel's round trip, through the server to the node.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use deskside_protocol::channel::{FromViewer, ToViewer};
use webrtc::data_channel::{DataChannel, DataChannelEvent};

use super::SharedTally;

const PING_EVERY: Duration = Duration::from_secs(1);

/// Runs until the channel closes, which is an error. With `ping` off it only holds it open.
pub async fn run(channel: Arc<dyn DataChannel>, ping: bool, tally: &SharedTally) -> Result<()> {
    let mut every = tokio::time::interval(PING_EVERY);
    every.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (start, mut open) = (Instant::now(), false);
    // A ping's id is the time that it left, so a late answer needs no table to be timed.
    let stamp = || start.elapsed().as_micros() as u32;
    loop {
        tokio::select! {
            event = channel.poll() => match event {
                Some(DataChannelEvent::OnOpen) => open = true,
                Some(DataChannelEvent::OnMessage(message)) => {
                    if let Ok(ToViewer::Pong { id }) = serde_json::from_slice(&message.data) {
                        let took = Duration::from_micros(stamp().wrapping_sub(id).into());
                        tally.update(|tally| tally.channel_round_trip.record(took));
                    }
                }
                Some(DataChannelEvent::OnClose) | None => bail!("the data channel closed"),
                Some(_) => {}
            },
            _ = every.tick(), if open && ping => {
                let ping = serde_json::to_string(&FromViewer::Ping { id: stamp() })?;
                channel.send_text(&ping).await?;
            }
        }
    }
}
