//! Frees a desktop from what the agent's frozen programs still hold: a key, a button, or a grab of
//! the server, the pointer or the keyboard. Any of those would lock the person out.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};
use x11rb::connection::Connection;
use x11rb::protocol::res::{ClientIdMask, ClientIdSpec, ConnectionExt as _};
use x11rb::protocol::xproto::{
    AtomEnum, BUTTON_RELEASE_EVENT, ConnectionExt as _, EventMask, GrabMode, GrabStatus,
    KEY_RELEASE_EVENT, Keycode,
};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::chord::{Chord, ESCAPE};
use super::worker::Worker;
use super::{Fault, Gesture};
use crate::desktop::Display;
use crate::sandbox::Family;

/// How long a grab may last before it counts as one that will not end.
const PATIENCE: Duration = Duration::from_millis(400);
const LOOKS: u32 = 8;
/// A program that still runs may hold a grab for its open menus. Escape closes one at a time.
const ESCAPES: usize = 3;

/// X does not say whose a grab is. So frozen programs are ended until it is gone, first those
/// with no window, which have no work to lose.
pub async fn clear(display: &Arc<Display>, families: &[Arc<Family>]) -> Result<(), Fault> {
    let hands = &display.hands;
    let clients = hands.run(|worker, _| worker.lift_all().and(worker.processes())).await?;
    let mut suspects = suspects(&clients, families).into_iter();
    if suspects.len() == 0 {
        return Ok(());
    }
    let mut end_one = || {
        let (family, process) = suspects.next()?;
        tracing::warn!("ending a frozen program of the agent's, to free the display from a grab");
        Some(spawn_blocking(move || match process {
            Some(id) => family.kill_frozen(id),
            None => family.kill(),
        }))
    };
    let mut served = served(display.clone());
    while timeout(PATIENCE, &mut served).await.is_err() && end_one().is_some() {}
    let mut escapes = 0..ESCAPES;
    let mut is_held = hands.run(|worker, _| worker.is_grabbed()).await?;
    while is_held {
        if escapes.next().is_some() {
            hands.act(vec![Gesture::Chord(Chord { modifiers: 0, keysym: ESCAPE })]).await?;
        } else if end_one().is_none() {
            break;
        }
        for _ in 0..LOOKS {
            sleep(PATIENCE / LOOKS).await;
            is_held = hands.run(|worker, _| worker.is_grabbed()).await?;
            if !is_held {
                break;
            }
        }
    }
    Ok(())
}

/// One process, or else a whole command.
fn suspects(clients: &[u32], families: &[Arc<Family>]) -> Vec<(Arc<Family>, Option<u32>)> {
    let frozen =
        |&id: &u32| Some((families.iter().find(|it| it.has_frozen(id))?.clone(), Some(id)));
    let mut suspects = Vec::from_iter(clients.iter().filter_map(frozen));
    // X knows the process that connected, which may have left the connection to a child.
    if clients.iter().any(|id| !Path::new(&format!("/proc/{id}")).exists()) {
        suspects.extend(families.iter().rev().map(|family| (family.clone(), None)));
    }
    suspects
}

/// Ends once the display serves an ordinary program.
fn served(display: Arc<Display>) -> JoinHandle<()> {
    spawn_blocking(move || drop(display.connect().map(|(x, _)| x.sync())))
}

impl Worker {
    /// Whoever pressed them.
    fn lift_all(&mut self) -> Result<(), Fault> {
        let keys = self.x.query_keymap()?.reply()?.keys;
        for key in
            (0..=Keycode::MAX).filter(|key| keys[usize::from(key / 8)] & (1 << (key % 8)) != 0)
        {
            self.fake(KEY_RELEASE_EVENT, key, (0, 0))?;
        }
        let buttons = u16::from(self.x.query_pointer(self.root)?.reply()?.mask) >> 7;
        for button in (1..=5u8).filter(|button| buttons & (1 << button) != 0) {
            self.fake(BUTTON_RELEASE_EVENT, button, (0, 0))?;
        }
        Ok(())
    }

    /// The ids of the processes on the display: those with no window first, then the newest.
    fn processes(&self) -> Result<Vec<u32>, Fault> {
        let list = self.atoms._NET_CLIENT_LIST;
        let list =
            self.x.get_property(false, self.root, list, AtomEnum::WINDOW, 0, 4096)?.reply()?;
        let client_of = |id: u32| id & !self.x.setup().resource_id_mask;
        let shown: HashSet<_> = list.value32().into_iter().flatten().map(client_of).collect();
        let all = [ClientIdSpec { client: NONE, mask: ClientIdMask::LOCAL_CLIENT_PID }];
        let mut clients = self.x.res_query_client_ids(&all)?.reply()?.ids;
        clients.reverse();
        clients.sort_by_key(|it| shown.contains(&client_of(it.spec.client)));
        Ok(clients.iter().filter_map(|it| it.value.first().copied()).collect())
    }

    fn is_grabbed(&self) -> Result<bool, Fault> {
        let Self { x, root, .. } = self;
        let (mode, now) = (GrabMode::ASYNC, CURRENT_TIME);
        let pointer =
            x.grab_pointer(true, *root, EventMask::NO_EVENT, mode, mode, NONE, NONE, now)?;
        let keyboard = x.grab_keyboard(true, *root, now, mode, mode)?;
        x.ungrab_pointer(now)?;
        x.ungrab_keyboard(now)?;
        x.sync()?;
        Ok([pointer.reply()?.status, keyboard.reply()?.status] != [GrabStatus::SUCCESS; 2])
    }
}
