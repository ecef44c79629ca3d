//! Applies the controller's input to a whole display, even across a restart of it.

use std::sync::Arc;

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::channel::{FromViewer, ToViewer};
use deskside_protocol::input::Input;
use tokio::sync::mpsc;

use super::Admitted;
use crate::browser::Browser;
use crate::desktop::Display;
use crate::desktop::input::{Relay, grabs};
use crate::drive::check::{Refusal, check};
use crate::metrics::Metrics;
use crate::sandbox::Family;

/// `frozen` are the agent's commands. Returns when `inputs` has ended, all
/// of it is applied, and nothing is left down.
pub async fn drive(
    browser: Browser,
    frozen: Vec<Arc<Family>>,
    mut inputs: mpsc::Receiver<Admitted>,
    metrics: Metrics,
) {
    let mut displays = browser.screen.display.subscribe();
    loop {
        let display = displays.borrow_and_update().clone();
        let driving = async {
            match display {
                Some(display) => {
                    // What is held on this machine's own screen is held by the person there.
                    if *browser.kind.borrow() == ScreenKind::Desktop {
                        let _ = grabs::clear(&display, &frozen).await;
                    }
                    apply_all(&display, &browser, &mut inputs, &metrics).await;
                }
                None => {
                    while inputs.recv().await.is_some() {
                        refuse(&metrics, Refusal::Busy);
                    }
                }
            }
        };
        tokio::select! {
            () = driving => return,
            Ok(()) = displays.changed() => {}
        }
        // What was aimed at a display that has gone must not land on the next.
        while inputs.try_recv().is_ok() {}
    }
}

async fn apply_all(
    display: &Display,
    browser: &Browser,
    inputs: &mut mpsc::Receiver<Admitted>,
    metrics: &Metrics,
) {
    let (mut relay, mut next) = (Relay::new(display.hands.clone()), None);
    loop {
        let admitted = if next.is_some() { next.take() } else { inputs.recv().await };
        let Some(Admitted { message, reply }) = admitted else { break };
        let FromViewer::Input { input, id } = message else { continue };
        if let Err(why) = check(&input) {
            refuse(metrics, why);
            if let Some(hint) = why.hint() {
                reply.send(ToViewer::Hint { hint });
            }
            continue;
        }
        match &input {
            Input::Move { .. } if id.is_none() => {
                next = inputs.try_recv().ok();
                if next.as_ref().is_some_and(is_move) {
                    continue;
                }
            }
            Input::Text { text, secret: true } => {
                browser.learn(|known| known.add(text.trim()));
                if let Some(cdp) = browser.cdp() {
                    cdp.keep_secret(text.trim().to_owned()).await;
                }
            }
            Input::Key { .. } | Input::Text { .. } => browser.note_typing(),
            _ => {}
        }
        match (relay.apply(&input).await, id) {
            (Ok(()), Some(id)) => drop(reply.send(ToViewer::Done { id })),
            (Ok(()), None) => {}
            (Err(_), _) => refuse(metrics, Refusal::Busy),
        }
    }
    let _ = relay.apply(&Input::LetGo).await;
}

fn is_move(admitted: &Admitted) -> bool {
    matches!(admitted.message, FromViewer::Input { input: Input::Move { .. }, .. })
}

fn refuse(metrics: &Metrics, why: Refusal) {
    metrics.dropped_inputs.with_label_values(&[why.label()]).inc();
}
