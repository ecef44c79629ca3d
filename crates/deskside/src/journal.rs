//! `deskside journal verify`: checks each agent's chain of actions and its frames, and changes nothing.

use std::fmt;
use std::io::Write;

use anyhow::{Result, anyhow};
use deskside_protocol::AgentId;
use deskside_protocol::journal::Moment;
use deskside_signaling::storage::{self, JournalBounds, Store};
use deskside_signaling::{Blobs, FrameFault, JournalCheck, check_journal};
use jiff::Timestamp;
use serde::Serialize;

use crate::audit::{self, State};
use crate::settings::Settings;

#[derive(Serialize)]
struct Report {
    intact: bool,
    chains: Vec<Chain>,
    /// With `--head`.
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_head: Option<EarlierHead>,
}

#[derive(Serialize)]
struct Chain {
    agent_id: AgentId,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Finding {
    Rows {
        #[serde(flatten)]
        state: State,
        /// How many were checked, if all is intact.
        #[serde(skip_serializing_if = "Option::is_none")]
        frames: Option<u64>,
    },
    Frame {
        state: FrameFault,
        seq: i64,
        frame: Moment,
        file: String,
    },
}

/// The row that has it, if one still does.
#[derive(Serialize)]
struct EarlierHead {
    agent_id: Option<AgentId>,
    seq: Option<i64>,
}

/// Prints the report, and says whether the journal is intact.
#[tokio::main(flavor = "current_thread")]
pub async fn verify(settings: &Settings, earlier_head: Option<&str>, json: bool) -> Result<bool> {
    let blobs = crate::stores::existing(settings)?.blobs;
    let report =
        audit::read(settings, async |store| check(store, &blobs, earlier_head).await).await?;
    if report.chains.iter().any(|chain| matches!(chain.finding, Finding::Frame { .. })) {
        // A store that is away has altered nothing.
        let away =
            |why| anyhow!("cannot reach the store for frames: {why}. They were not verified");
        blobs.reach().await.map_err(away)?;
    }
    let text = if json { serde_json::to_string(&report)? + "\n" } else { report.to_string() };
    // The exit code carries the verdict even if nobody reads this.
    let _ = std::io::stdout().write_all(text.as_bytes());
    Ok(report.intact)
}

async fn check(store: &Store, blobs: &Blobs, earlier: Option<&str>) -> storage::Result<Report> {
    let (mut chains, mut intact, mut earlier_head) = (Vec::new(), true, None);
    for agent_id in store.journal_chains().await? {
        let check = check_journal(store, blobs, agent_id, Timestamp::now(), JournalBounds::USUAL);
        let check = check.await?;
        intact &= matches!(check, JournalCheck::Intact { .. });
        let finding = match check {
            JournalCheck::Intact { rows, frames, head } => Finding::Rows {
                state: State::Intact { rows, head: Some(head) },
                frames: Some(frames),
            },
            JournalCheck::Row { seq, fault } => {
                Finding::Rows { state: State::broken(seq, fault), frames: None }
            }
            JournalCheck::Frame { seq, moment, fault, key } => {
                Finding::Frame { state: fault, seq, frame: moment, file: key }
            }
        };
        chains.push(Chain { agent_id, finding });
    }
    if let Some(hash) = earlier {
        let (agent_id, seq) = store.journal_row_with(hash).await?.unzip();
        intact &= seq.is_some();
        earlier_head = Some(EarlierHead { agent_id, seq });
    }
    Ok(Report { intact, chains, earlier_head })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.intact { "is intact" } else { "has been altered" };
        writeln!(f, "The journal {verdict}.")?;
        for Chain { agent_id, finding } in &self.chains {
            writeln!(f, "Agent {agent_id}: {finding}")?;
        }
        match self.earlier_head {
            Some(EarlierHead { agent_id: Some(agent), seq: Some(seq) }) => {
                writeln!(f, "The earlier head is row {seq} of agent {agent}.")
            }
            Some(_) => writeln!(
                f,
                "No row has the earlier head: the journal was cut short or rewritten since, \
                 the row has been dropped for its age, or this is another database."
            ),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows { state, frames: None } => write!(f, "{state}"),
            Self::Rows { state, frames: Some(frames) } => write!(f, "{state}, frames: {frames}"),
            Self::Frame { state, seq, frame, file } => {
                let fault = match state {
                    FrameFault::Changed => "was changed or replaced",
                    FrameFault::Missing => "is missing",
                    FrameFault::Unreadable => "is empty or cannot be read",
                };
                write!(f, "the {frame} frame of row {seq} {fault} ({file})")
            }
        }
    }
}
