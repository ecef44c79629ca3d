//! Whether the tester kept up. When it does not, its figures are its own and not the server's.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

const TICK: Duration = Duration::from_millis(20);
const WINDOW: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, Serialize)]
pub struct Strain {
    pub bottleneck: bool,
    /// Seconds in which its timers ran at half their rate or less.
    pub behind_seconds: u64,
    pub longest_stall_ms: u128,
    /// Of one core. Known only on Linux.
    pub cpu_percent: Option<u32>,
}

impl Strain {
    pub fn warn(&self) {
        if self.bottleneck {
            let used = self.cpu_percent.map(|percent| format!(", using {percent}% of a core"));
            eprintln!(
                "warning: the tester was itself the bottleneck: it fell behind for {} s, by up to \
                 {} ms{}. The server may be faster than these figures: give the tester more \
                 cores, or a machine of its own",
                self.behind_seconds,
                self.longest_stall_ms,
                used.unwrap_or_default(),
            );
        }
    }
}

/// A task that waits in the same queues as the viewers do, and notes how late it is woken.
pub struct Gauge {
    started: Instant,
    cpu: Option<Duration>,
    strain: Arc<Mutex<Strain>>,
    _task: AbortOnDropHandle<()>,
}

impl Gauge {
    pub fn start() -> Self {
        let strain = Arc::<Mutex<Strain>>::default();
        let task = AbortOnDropHandle::new(tokio::spawn(measure(strain.clone())));
        Self { started: Instant::now(), cpu: cpu_time(), strain, _task: task }
    }

    pub fn read(self) -> Strain {
        let used = cpu_time().zip(self.cpu).map(|(now, before)| now.saturating_sub(before));
        let share = used.map(|used| used.div_duration_f64(self.started.elapsed()));
        let strain = *self.strain.lock().unwrap_or_else(PoisonError::into_inner);
        Strain { cpu_percent: share.map(|share| (share * 100.0) as u32), ..strain }
    }
}

async fn measure(strain: Arc<Mutex<Strain>>) {
    loop {
        let (opened, mut ticks, mut longest) = (Instant::now(), 0, Duration::ZERO);
        while opened.elapsed() < WINDOW {
            let due = Instant::now() + TICK;
            sleep(TICK).await;
            (ticks, longest) = (ticks + 1, longest.max(due.elapsed()));
        }
        let mut strain = strain.lock().unwrap_or_else(PoisonError::into_inner);
        strain.longest_stall_ms = strain.longest_stall_ms.max(longest.as_millis());
        if TICK * ticks * 2 <= opened.elapsed() {
            strain.behind_seconds += opened.elapsed().as_secs();
            strain.bottleneck = true;
        }
    }
}

/// User and system time, which Linux gives in hundredths of a second.
fn cpu_time() -> Option<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    let ticks: Option<u64> = fields.map(|field| field.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(ticks? * 10))
}
