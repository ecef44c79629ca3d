//! Runs the parts of a long-lived command until a signal, or until one of them ends.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::signals::StopSignals;

const STOP_WITHIN: Duration = Duration::from_secs(15);

pub struct Parts {
    signals: StopSignals,
    stop: CancellationToken,
    tasks: JoinSet<Result<()>>,
}

impl Parts {
    /// Signals are caught from here on, so that one which comes during the start is not lost.
    pub fn new() -> Result<Self> {
        let (stop, tasks) = (CancellationToken::new(), JoinSet::new());
        Ok(Self { signals: StopSignals::catch()?, stop, tasks })
    }

    pub fn start<F>(&mut self, part: impl FnOnce(CancellationToken) -> F)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.tasks.spawn(part(self.stop.clone()));
    }

    /// Prints what `ready` gives, once it does. Its error stops everything.
    pub async fn run(mut self, ready: impl Future<Output = Result<String>>) -> Result<()> {
        let announce = async {
            let announcement = ready.await?;
            // Nobody may be reading, and that is no reason to stop.
            let _ = writeln!(std::io::stdout(), "{announcement}");
            std::future::pending::<Result<()>>().await
        };
        let outcome = tokio::select! {
            () = self.signals.next() => Ok(()),
            failure = announce => failure,
            Some(ended) = self.tasks.join_next() => ended.unwrap_or_else(|panic| Err(panic.into())),
        };
        tracing::info!("stopping");
        self.stop.cancel();
        outcome.and(wind_down(self.tasks, self.signals).await)
    }
}

/// Waits for sessions to close and for the browser to save its profile.
async fn wind_down(mut parts: JoinSet<Result<()>>, mut signals: StopSignals) -> Result<()> {
    let all_stopped = async {
        let mut outcome = Ok(());
        while let Some(ended) = parts.join_next().await {
            outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
        }
        outcome
    };
    // Ctrl+C under `make` or a service manager can arrive twice at once; only a later one insists.
    let insisted = async {
        let _ = timeout(Duration::from_secs(1), async {
            loop {
                signals.next().await;
            }
        })
        .await;
        signals.next().await;
    };
    tokio::select! {
        stopped = timeout(STOP_WITHIN, all_stopped) => match stopped {
            Ok(outcome) => outcome,
            Err(_) => bail!("gave up waiting for a clean stop after {STOP_WITHIN:?}"),
        },
        () = insisted => bail!("stopped at once, on a second signal"),
    }
}
