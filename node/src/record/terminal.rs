//! Records what a terminal prints. What is typed is in it only where the terminal echoes it.

use std::pin::pin;
use std::time::Duration;

use deskside_protocol::recording::MAX_PIECE_BYTES;
use deskside_redact::Known;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use super::Take;
use super::cast::Cast;
use super::spool::End;
use crate::terminal::{Change, Reader, Terminals};

/// As fine as the times in the file are.
const READ_EVERY: Duration = Duration::from_millis(50);
const WRITE_EVERY: Duration = Duration::from_secs(1);
const WRITE_AT_BYTES: usize = 128 << 10;

pub async fn record(take: &Take<'_>, terminals: &Terminals, secrets: &watch::Sender<Known>) -> End {
    let mut reader = Reader::new(terminals.clone(), take.order.agent);
    let mut cast = Cast::new(&take.order.watermark, jiff::Timestamp::now().as_second());
    let (mut over, mut tick) = (pin!(take.over()), interval(READ_EVERY));
    tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut changes, mut written_at) = (Vec::<(Duration, Change)>::new(), Duration::ZERO);
    loop {
        let end = tokio::select! {
            end = &mut over => Some(end),
            _ = tick.tick() => None,
        };
        // A flood that outruns the upload is skipped, as it is for a viewer.
        if end.is_none() && take.spool.is_half_full() {
            continue;
        }
        let (read, now) = (reader.read().await, take.played());
        changes.extend(read.into_iter().map(|change| (now, change)));
        let bytes: usize = changes.iter().map(|(_, change)| change.weight()).sum();
        let is_due = now - written_at >= WRITE_EVERY && (bytes > 0 || cast.has_news(now));
        if end.is_none() && !is_due && bytes < WRITE_AT_BYTES {
            continue;
        }
        let (batch, known) = (std::mem::take(&mut changes), secrets.borrow().clone());
        let scanned = spawn_blocking(move || {
            batch.into_iter().for_each(|(at, change)| cast.push(at, change));
            let lines = cast.lines(now, &known, end.is_some());
            (cast, lines)
        });
        let Ok((back, lines)) = scanned.await else { return End::INTERRUPTED };
        (cast, written_at) = (back, now);
        if let Some(end) = write(take, lines).err().or(end) {
            return end;
        }
    }
}

fn write(take: &Take, lines: Vec<(Duration, String)>) -> Result<(), End> {
    let (mut piece, mut reaches) = (Vec::new(), Duration::ZERO);
    for (at, line) in lines {
        if piece.len() + line.len() > MAX_PIECE_BYTES / 4 {
            take.spool.push(std::mem::take(&mut piece), reaches)?;
        }
        piece.extend(line.into_bytes());
        reaches = at;
    }
    take.spool.push(piece, reaches)
}
