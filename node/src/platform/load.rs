//! How busy this machine is. Only Linux is read.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskside_protocol::request::Load;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// CPU use is measured since the last reading, if that is within this span.
const SHORTEST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(10);
/// However many ask, the machine is read this often at most.
const KEPT_FOR: Duration = Duration::from_secs(1);

/// Clock ticks: those that were busy, and all.
type Ticks = (u64, u64);

/// The disk is the volume that `folder` is on, which is the same for every caller.
pub async fn load(folder: PathBuf) -> Option<Load> {
    static LAST: Mutex<Option<(Instant, Ticks, Load)>> = Mutex::const_new(None);
    let mut last = LAST.lock().await;
    let read_ticks = || ticks(&read_to_string("/proc/stat").ok()?);
    let (since, before) = match &*last {
        Some((at, _, load)) if at.elapsed() < KEPT_FOR => return Some(load.clone()),
        Some((at, ticks, _)) if at.elapsed() < LONGEST => (*at, *ticks),
        _ => (Instant::now(), read_ticks()?),
    };
    sleep_until(since + SHORTEST).await;
    let now = read_ticks()?;
    let (busy, all) = (now.0.saturating_sub(before.0), now.1.saturating_sub(before.1));
    let (memory_used, memory_total) = memory(&read_to_string("/proc/meminfo").ok()?)?;
    let (disk_used, disk_total) =
        tokio::task::spawn_blocking(move || disk(&folder)).await.ok()??;
    let cpu_percent = (busy * 100 / all.max(1)).min(100) as u32;
    let load = Load { cpu_percent, memory_used, memory_total, disk_used, disk_total };
    *last = Some((Instant::now(), now, load.clone()));
    Some(load)
}

pub fn host_name() -> Option<String> {
    let name = read_to_string("/proc/sys/kernel/hostname").ok();
    Some(name.or_else(|| std::env::var("COMPUTERNAME").ok())?.trim().to_owned())
}

fn ticks(stat: &str) -> Option<Ticks> {
    // Guests' time, which follows these eight, is counted in the first two already.
    let fields = stat.lines().next()?.split_whitespace().skip(1).take(8);
    let fields: Vec<u64> = fields.map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let all = fields.iter().sum();
    Some((all - fields.get(3)? - fields.get(4)?, all))
}

fn memory(info: &str) -> Option<(u64, u64)> {
    let bytes = |name: &str| {
        let value = info.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    let total = bytes("MemTotal:")?;
    Some((total.saturating_sub(bytes("MemAvailable:")?), total))
}

#[cfg(target_os = "linux")]
fn disk(folder: &Path) -> Option<(u64, u64)> {
    let volume = folder.ancestors().find_map(|at| rustix::fs::statvfs(at).ok())?;
    let used = volume.f_blocks.saturating_sub(volume.f_bfree);
    Some((used * volume.f_frsize, volume.f_blocks * volume.f_frsize))
}

#[cfg(not(target_os = "linux"))]
fn disk(_: &Path) -> Option<(u64, u64)> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_the_disk_and_cached_memory_do_not_count_as_used() {
        assert_eq!(ticks("cpu  10 1 5 70 10 1 1 2 9 9\ncpu0 1"), Some((20, 100)));
        assert_eq!(ticks("cpu 1 2"), None);
        let info = "MemTotal:  8 kB\nMemFree: 1 kB\nMemAvailable: 6 kB\n";
        assert_eq!(memory(info), Some((2048, 8192)));
    }
}
