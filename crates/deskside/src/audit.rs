//! `deskside audit verify`: checks the audit trail's chains of hashes, and changes nothing.

use std::fmt;
use std::io::Write;

use anyhow::{Result, anyhow};
use deskside_protocol::OrgId;
use deskside_signaling::storage::{self, ChainCheck, Fault, Store};
use serde::Serialize;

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
    organization_id: OrgId,
    #[serde(flatten)]
    state: State,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum State {
    Intact { rows: i64, head: Option<String> },
    Changed { seq: i64 },
    Missing { seq: i64 },
    Reordered { seq: i64, found_at: i64 },
    Added { seq: i64 },
}

#[derive(Serialize)]
struct EarlierHead {
    /// The row that has it, if one still does.
    seq: Option<i64>,
}

pub fn parse_hash(text: &str) -> Result<String, &'static str> {
    let valid = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    valid.then(|| text.to_ascii_lowercase()).ok_or("a head is 64 hexadecimal digits")
}

/// Prints the report, and says whether the trail is intact.
#[tokio::main(flavor = "current_thread")]
pub async fn verify(settings: &Settings, earlier_head: Option<&str>, json: bool) -> Result<bool> {
    let report = read(settings, async |store| check(store, earlier_head).await).await?;
    let text = if json { serde_json::to_string(&report)? + "\n" } else { report.to_string() };
    // The exit code carries the verdict even if nobody reads this.
    let _ = std::io::stdout().write_all(text.as_bytes());
    Ok(report.intact)
}

/// Runs a check on the database, opened only to read.
pub async fn read<T>(
    settings: &Settings,
    check: impl AsyncFnOnce(&Store) -> storage::Result<T>,
) -> Result<T> {
    let database = crate::stores::existing_database(settings)?;
    let read = async {
        let store = database.open_to_read().await?;
        let report = check(&store).await;
        store.close().await;
        report
    };
    read.await.map_err(|cause| {
        anyhow!("cannot read {database} as Deskside's database: {cause}. Nothing was verified")
    })
}

async fn check(store: &Store, earlier_head: Option<&str>) -> storage::Result<Report> {
    let (mut chains, mut found) = (Vec::new(), None);
    for org in store.audit_chains().await? {
        let state = match store.check_audit(org).await? {
            ChainCheck::Intact { rows } => {
                State::Intact { rows, head: store.audit_hash(org, rows).await? }
            }
            ChainCheck::Broken { seq, fault } => State::broken(seq, fault),
        };
        chains.push(Chain { organization_id: org, state });
        if let (Some(hash), None) = (earlier_head, found) {
            found = store.audit_seq(org, hash).await?;
        }
    }
    let intact = chains.iter().all(|chain| matches!(chain.state, State::Intact { .. }))
        && (earlier_head.is_none() || found.is_some());
    Ok(Report { intact, chains, earlier_head: earlier_head.map(|_| EarlierHead { seq: found }) })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.intact { "is intact" } else { "has been altered" };
        writeln!(f, "The audit trail {verdict}.")?;
        for Chain { organization_id, state } in &self.chains {
            writeln!(f, "Organization {organization_id}: {state}")?;
        }
        match self.earlier_head {
            Some(EarlierHead { seq: Some(seq) }) => writeln!(f, "The earlier head is row {seq}."),
            Some(EarlierHead { seq: None }) => writeln!(
                f,
                "No row has the earlier head: the trail was cut short or rewritten since, \
                 or this is another database."
            ),
            None => Ok(()),
        }
    }
}

impl State {
    pub fn broken(seq: i64, fault: Fault) -> Self {
        match fault {
            Fault::Changed => Self::Changed { seq },
            Fault::Missing => Self::Missing { seq },
            Fault::Reordered { found_at } => Self::Reordered { seq, found_at },
            Fault::Added => Self::Added { seq },
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Intact { head: None, .. } => write!(f, "no rows yet"),
            Self::Intact { rows: 1, head: Some(head) } => write!(f, "1 row, head {head}"),
            Self::Intact { rows, head: Some(head) } => write!(f, "{rows} rows, head {head}"),
            Self::Changed { seq } => write!(f, "row {seq} was changed or replaced"),
            Self::Missing { seq } => write!(f, "row {seq} is missing"),
            Self::Reordered { seq, found_at } => {
                write!(f, "row {seq} was reordered, and is now row {found_at}")
            }
            Self::Added { seq } => write!(f, "row {seq} is outside the recorded chain"),
        }
    }
}
