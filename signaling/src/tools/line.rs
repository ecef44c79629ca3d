//! The server's end of one agent's tunnel for tool calls. It is dialled on first use, and closed
//! when it has been idle.

use std::collections::HashMap;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use deskside_protocol::tools::call::{
    Answer, Call, Frames, FromTools, MAX_CALLS, ToTools, ToolCode,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::http::socket;

const DIAL_WITHIN: Duration = Duration::from_secs(15);
const PING_EVERY: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(35);
const IDLE_FOR: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Line(mpsc::Sender<Job>);

/// A call that is on its way.
pub struct Pending {
    pub answer: oneshot::Receiver<Answer>,
    /// They come only after an answer that has an `act`.
    pub frames: oneshot::Receiver<Frames>,
}

struct Job {
    call: Call,
    given_up: CancellationToken,
    answer: oneshot::Sender<Answer>,
    frames: oneshot::Sender<Frames>,
}

struct Open {
    given_up: Option<CancellationToken>,
    answer: Option<oneshot::Sender<Answer>>,
    frames: oneshot::Sender<Frames>,
}

pub fn lost() -> Answer {
    let detail = "The agent's computer did not answer, so this may or may not have been done. \
                  Look before you try again.";
    Answer::refusal(ToolCode::Unavailable, detail)
}

impl Line {
    /// Gives the line, and the work that runs it until `cut`.
    pub fn open(
        node_end: oneshot::Receiver<WebSocket>,
        cut: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let (line, jobs) = mpsc::channel(MAX_CALLS);
        let work = async move {
            let Ok(Ok(mut socket)) = timeout(DIAL_WITHIN, node_end).await else { return };
            cut.run_until_cancelled(carry(&mut socket, jobs)).await;
            socket::close(socket, None).await;
        };
        (Self(line), work)
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// After `given_up` the node stops the call, and still answers it.
    pub fn send(&self, call: Call, given_up: CancellationToken) -> Pending {
        let ((answer, answered), (frames, taken)) = (oneshot::channel(), oneshot::channel());
        if let Err(mpsc::error::TrySendError::Full(job)) =
            self.0.try_send(Job { call, given_up, answer, frames })
        {
            let _ = job.answer.send(busy());
        }
        Pending { answer: answered, frames: taken }
    }
}

fn busy() -> Answer {
    let detail = format!("This agent has {MAX_CALLS} calls under way. Wait for one to finish.");
    Answer::refusal(ToolCode::Busy, detail)
}

async fn carry(socket: &mut WebSocket, mut jobs: mpsc::Receiver<Job>) -> Option<()> {
    let (mut open, mut last_id) = (HashMap::<u32, Open>::new(), 0_u32);
    let (mut ping, mut heard, mut used) =
        (socket::every(PING_EVERY), Instant::now(), Instant::now());
    loop {
        tokio::select! {
            job = jobs.recv() => {
                let Job { call, given_up, answer, frames } = job?;
                // Those that wait only for their frames do not count, up to as many again.
                let unanswered = open.values().filter(|it| it.answer.is_some()).count();
                if unanswered >= MAX_CALLS || open.len() >= 8 * MAX_CALLS {
                    let _ = answer.send(busy());
                    continue;
                }
                (last_id, used) = (last_id.wrapping_add(1), Instant::now());
                open.insert(last_id, Open { given_up: Some(given_up), answer: Some(answer), frames });
                let message = ToTools::Call { id: last_id, call: Box::new(call) };
                socket::send(socket, socket::json(&message)).await?;
            }
            id = next_given_up(&open) => {
                open.get_mut(&id)?.given_up = None;
                socket::send(socket, socket::json(&ToTools::Cancel { id })).await?;
            }
            message = socket.recv() => {
                heard = Instant::now();
                match message?.ok()? {
                    Message::Text(text) => deliver(&mut open, serde_json::from_str(&text).ok()?),
                    Message::Close(_) => return None,
                    _ => {}
                }
            }
            _ = ping.tick() => {
                let is_idle = open.is_empty() && jobs.is_empty() && used.elapsed() > IDLE_FOR;
                if is_idle || heard.elapsed() > SILENCE {
                    return None;
                }
                socket::send(socket, Message::Ping(Default::default())).await?;
            }
        }
    }
}

async fn next_given_up(open: &HashMap<u32, Open>) -> u32 {
    let waits = open.iter().filter_map(|(&id, it)| {
        let given_up = it.given_up.as_ref()?;
        Some(Box::pin(async move {
            given_up.cancelled().await;
            id
        }))
    });
    match waits.collect::<Vec<_>>() {
        none if none.is_empty() => std::future::pending().await,
        waits => futures_util::future::select_all(waits).await.0,
    }
}

fn deliver(open: &mut HashMap<u32, Open>, message: FromTools) {
    match message {
        FromTools::Answer { id, answer } => {
            let has_act = answer.act.is_some();
            if let Some(call) = open.get_mut(&id) {
                call.given_up = None;
                if let Some(waiting) = call.answer.take() {
                    let _ = waiting.send(*answer);
                }
            }
            if !has_act {
                open.remove(&id);
            }
        }
        FromTools::Frames { id, frames } => drop(open.remove(&id).map(|it| it.frames.send(frames))),
    }
}
