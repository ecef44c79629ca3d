//! Computes a chain of hashes again, and says where it first breaks.

use std::path::Path;

use deskside_protocol::OrgId;
use sqlx::any::AnyRow;
use sqlx::{Row, query};
use url::Url;

use crate::storage::audit::{HASHED, chain};
use crate::storage::pool::Pool;
use crate::storage::row::Columns;
use crate::storage::{MIGRATIONS, Result, StorageError, Store};

/// Rows read at a time. Short reads never hold up a running server's checkpoints.
const BATCH: i64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChainCheck {
    Intact {
        rows: i64,
    },
    /// The rows before `seq` are intact.
    Broken {
        seq: i64,
        fault: Fault,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The row does not match its hash.
    Changed,
    Missing,
    /// The row that was written here is now further on.
    Reordered {
        found_at: i64,
    },
    /// The row lies outside the chain's recorded ends.
    Added,
}

/// One chain's rows.
pub struct Chain {
    /// The id of the organization or the agent whose chain it is.
    pub key: String,
    /// Of the key `$1`, the first `$4` rows after `$2` and up to `$3`.
    pub select: &'static str,
    pub hashed: &'static [&'static str],
}

/// Where a chain is recorded to begin and end.
pub struct Ends {
    /// The last row that has been dropped, or 0.
    pub base: i64,
    pub base_hash: String,
    pub head: i64,
    pub hash: String,
    /// The highest number that a row has.
    pub newest: i64,
}

impl Store {
    /// Opens a database only to read it: none is made, and its schema is left as it is.
    pub async fn sqlite_read_only(path: &Path) -> Result<Self> {
        let path = std::fs::canonicalize(path).map_err(sqlx::Error::Io)?;
        let file = Url::from_file_path(&path)
            .map_err(|()| sqlx::Error::Io(std::io::ErrorKind::InvalidFilename.into()))?;
        let mut log = path.into_os_string();
        log.push("-wal");
        // With no log, nothing has it open. SQLite would make one even to read, which a backup on
        // a read-only disk does not allow.
        let immutable = !Path::new(&log).exists();
        let url = format!("sqlite://{}?mode=ro&immutable={immutable}", file.path());
        let reader = Pool::sqlite(&url, 1).await?;
        let newest = query("SELECT version FROM _sqlx_migrations ORDER BY version DESC LIMIT 1");
        let version: i64 = newest.fetch_one(&reader).await?.try_get("version")?;
        if version > MIGRATIONS.len() as i64 {
            return Err(StorageError::TooNew(version));
        }
        Ok(Self::on(reader.clone(), reader))
    }

    /// Connects with no need to write, so that a standby or a reader's role will do.
    pub(in crate::storage) async fn postgres_read_only(url: &str) -> Result<Self> {
        let reader = Pool::postgres(url, 1).await?;
        Ok(Self::on(reader.clone(), reader))
    }

    /// Every organization, and any other that a chain names.
    pub async fn audit_chains(&self) -> Result<Vec<OrgId>> {
        let ids = query(
            "SELECT id FROM organizations UNION SELECT organization_id FROM audit_heads
             UNION SELECT organization_id FROM audit ORDER BY id",
        );
        ids.fetch_all(&self.reader).await?.iter().map(|row| row.parse("id")).collect()
    }

    /// Rows that are appended meanwhile are left for the next check.
    pub async fn check_audit(&self, org: OrgId) -> Result<ChainCheck> {
        // One statement, so that both ends are of the same moment.
        let ends = query(
            "SELECT COALESCE((SELECT seq FROM audit_heads WHERE organization_id = $1), 0) AS head,
                    COALESCE((SELECT hash FROM audit_heads WHERE organization_id = $1), '') AS hash,
                    COALESCE((SELECT MAX(seq) FROM audit WHERE organization_id = $1), 0) AS newest",
        );
        let ends = ends.bind(org.to_string()).fetch_one(&self.reader).await?;
        let (head, newest): (i64, i64) = (ends.try_get("head")?, ends.try_get("newest")?);
        let ends =
            Ends { base: 0, base_hash: String::new(), head, hash: ends.parse("hash")?, newest };
        let select = "SELECT * FROM audit WHERE organization_id = $1 AND seq > $2 AND seq <= $3
                      ORDER BY seq LIMIT $4";
        self.check_chain(&Chain { key: org.to_string(), select, hashed: &HASHED }, &ends).await
    }

    pub(in crate::storage) async fn check_chain(
        &self,
        of: &Chain,
        ends: &Ends,
    ) -> Result<ChainCheck> {
        let Ends { head, newest, .. } = *ends;
        let mut rows = Walk::new(self, of, i64::MIN, newest);
        let (mut intact, mut hash) = (ends.base, ends.base_hash.clone());
        while let Some(row) = rows.next().await? {
            let (seq, stored): (i64, i64) = (intact + 1, row.try_get("seq")?);
            if stored < seq || seq > head {
                return Ok(ChainCheck::Broken { seq: stored, fault: Fault::Added });
            }
            if stored == seq && follows(&row, of, seq, &hash)? {
                (intact, hash) = (seq, row.parse("hash")?);
                continue;
            }
            let mut later = Walk::new(self, of, seq, newest);
            while let Some(other) = later.next().await? {
                if follows(&other, of, seq, &hash)? {
                    let fault = Fault::Reordered { found_at: other.try_get("seq")? };
                    return Ok(ChainCheck::Broken { seq, fault });
                }
            }
            let fault = if stored == seq { Fault::Changed } else { Fault::Missing };
            return Ok(ChainCheck::Broken { seq, fault });
        }
        Ok(if intact < head {
            ChainCheck::Broken { seq: intact + 1, fault: Fault::Missing }
        } else if hash != ends.hash {
            ChainCheck::Broken { seq: intact.max(1), fault: Fault::Changed }
        } else {
            ChainCheck::Intact { rows: intact }
        })
    }

    pub async fn audit_hash(&self, org: OrgId, seq: i64) -> Result<Option<String>> {
        let row = query("SELECT hash FROM audit WHERE organization_id = $1 AND seq = $2");
        let row = row.bind(org.to_string()).bind(seq).fetch_optional(&self.reader).await?;
        row.map(|row| row.parse("hash")).transpose()
    }

    /// The number of the row that has this hash.
    pub async fn audit_seq(&self, org: OrgId, hash: &str) -> Result<Option<i64>> {
        let row = query("SELECT seq FROM audit WHERE organization_id = $1 AND hash = $2")
            .bind(org.to_string())
            .bind(hash.to_owned())
            .fetch_optional(&self.reader)
            .await?;
        Ok(row.map(|row| row.try_get("seq")).transpose()?)
    }
}

/// Whether `row` is as it was written in place `seq`, after a row with the hash `previous`.
fn follows(row: &AnyRow, of: &Chain, seq: i64, previous: &str) -> Result<bool> {
    let columns = of.hashed.iter().map(|name| row.maybe(name)).collect::<Result<Vec<_>>>()?;
    Ok(chain(previous, &of.key, seq, row.try_get("at")?, &columns)
        == row.parse::<String>("hash")?)
}

/// A chain's rows, oldest first.
struct Walk<'a> {
    store: &'a Store,
    of: &'a Chain,
    after: i64,
    last: i64,
    batch: std::vec::IntoIter<AnyRow>,
}

impl<'a> Walk<'a> {
    fn new(store: &'a Store, of: &'a Chain, after: i64, last: i64) -> Self {
        Self { store, of, after, last, batch: Vec::new().into_iter() }
    }

    async fn next(&mut self) -> Result<Option<AnyRow>> {
        if self.batch.len() == 0 {
            let rows = query(self.of.select).bind(self.of.key.clone());
            let rows = rows.bind(self.after).bind(self.last).bind(BATCH);
            self.batch = rows.fetch_all(&self.store.reader).await?.into_iter();
        }
        let Some(row) = self.batch.next() else { return Ok(None) };
        self.after = row.try_get("seq")?;
        Ok(Some(row))
    }
}
