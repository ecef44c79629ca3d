//! What the node remembers of a profile. It lies beside it, outside the sandbox, and names no site.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{fs, io};

use deskside_protocol::AgentId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Config;

/// A browser and a shell may start at the same moment.
static WRITING: Mutex<()> = Mutex::new(());

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub created: Option<Timestamp>,
    pub last_used: Option<Timestamp>,
    pub last_reset: Option<Timestamp>,
    /// When each sign-in that outlasts the browser expires.
    pub sign_ins: Option<Vec<Timestamp>>,
}

impl Record {
    pub fn read(config: &Config, agent: AgentId) -> Self {
        let bytes = fs::read(file(config, agent)).ok();
        bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_else(|| {
            let folder = fs::metadata(config.profile_dir(agent)).ok();
            let time = |time: io::Result<SystemTime>| Timestamp::try_from(time.ok()?).ok();
            Self {
                created: folder.as_ref().and_then(|folder| time(folder.created())),
                last_used: folder.as_ref().and_then(|folder| time(folder.modified())),
                ..Self::default()
            }
        })
    }

    /// A failure costs only the panel's figures, so it stops nothing.
    pub fn change(config: &Config, agent: AgentId, change: impl FnOnce(&mut Self)) {
        let _turn = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut record = Self::read(config, agent);
        change(&mut record);
        let write = || -> io::Result<()> {
            let (file, bytes) = (file(config, agent), serde_json::to_vec(&record)?);
            fs::create_dir_all(config.agent_dir(agent))?;
            fs::write(file.with_extension("new"), bytes)?;
            fs::rename(file.with_extension("new"), file)
        };
        if let Err(error) = write() {
            tracing::warn!(%agent, %error, "cannot keep a profile's figures");
        }
    }
}

fn file(config: &Config, agent: AgentId) -> PathBuf {
    config.agent_dir(agent).join("record.json")
}
