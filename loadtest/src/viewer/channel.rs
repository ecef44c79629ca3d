//! Times round trips on the data channel: a ping to the node, and input to the agent's page.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use deskside_protocol::channel::{FromViewer, ToViewer};
use deskside_protocol::input::{Input, SHIFT};
use tokio::time::{Interval, MissedTickBehavior};
use tokio_util::sync::CancellationToken;
use webrtc::data_channel::{DataChannel, DataChannelEvent};

use super::Viewer;

const PING_EVERY: Duration = Duration::from_secs(1);
/// In step with neither the page's frames nor the video's.
const INPUT_EVERY: Duration = Duration::from_millis(47);

/// Runs until the channel closes or an input goes unanswered, each of which is an error. A viewer
/// that decodes sends pings, and one sends input once `granted` is set.
pub async fn run(
    channel: Arc<dyn DataChannel>,
    viewer: &Viewer,
    granted: &CancellationToken,
    timeout: Duration,
) -> Result<()> {
    let (mut pings, mut inputs) = (every(PING_EVERY), every(INPUT_EVERY));
    let (start, mut open, mut driving) = (Instant::now(), false, false);
    // An id is the time that its message left, so a late answer needs no table to be timed.
    let stamp = || start.elapsed().as_micros() as u32;
    let age = |id| Duration::from_micros(stamp().wrapping_sub(id).into());
    let (mut unanswered, mut sent) = (VecDeque::new(), 0);
    loop {
        tokio::select! {
            event = channel.poll() => match event {
                Some(DataChannelEvent::OnOpen) => open = true,
                Some(DataChannelEvent::OnMessage(message)) => {
                    match serde_json::from_slice(&message.data) {
                        Ok(ToViewer::Pong { id }) => {
                            viewer.tally.update(|tally| tally.channel_round_trip.record(age(id)));
                        }
                        Ok(ToViewer::Done { id }) => {
                            unanswered.retain(|&waiting| waiting != id);
                            viewer.tally.update(|tally| tally.input_round_trip.record(age(id)));
                        }
                        _ => {}
                    }
                }
                Some(DataChannelEvent::OnClose) | None => bail!("the data channel closed"),
                Some(_) => {}
            },
            () = granted.cancelled(), if !driving => driving = true,
            _ = pings.tick(), if open && viewer.decodes => {
                let ping = serde_json::to_string(&FromViewer::Ping { id: stamp() })?;
                channel.send_text(&ping).await?;
            }
            _ = inputs.tick(), if open && driving => {
                ensure!(
                    unanswered.front().is_none_or(|&oldest| age(oldest) < timeout),
                    "an input had no answer in {} s: check that the agent's page responds",
                    timeout.as_secs()
                );
                let id = stamp();
                let input = FromViewer::Input { input: harmless_input(sent), id: Some(id) };
                channel.send_text(&serde_json::to_string(&input)?).await?;
                unanswered.push_back(id);
                sent += 1;
            }
        }
    }
}

fn every(period: Duration) -> Interval {
    let mut interval = tokio::time::interval(period);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}

/// A move, then Shift down and up. No two moves are adjacent, so none is merged and left untimed.
fn harmless_input(count: u64) -> Input {
    let shift = |down| Input::Key {
        down,
        key: "Shift".into(),
        code: "ShiftLeft".into(),
        key_code: 16,
        location: 1,
        repeat: false,
        modifiers: if down { SHIFT } else { 0 },
        text: None,
        mac: false,
    };
    match count % 3 {
        0 => Input::Move { x: 0.4 + (count % 20) as f64 / 100.0, y: 0.5, modifiers: 0 },
        step => shift(step == 1),
    }
}
