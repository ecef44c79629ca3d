//! Everything that is kept, and all of the SQL. Each statement runs on both SQLite and Postgres.

/// A statement, with its parameters in order.
macro_rules! bound {
    ($sql:expr $(, $value:expr)* $(,)?) => { sqlx::query($sql)$(.bind($value))* };
}

/// A statement in which the person `$2`, with the role `$3`, must be let watch the node `n`.
macro_rules! watched {
    ($before:expr, $after:literal) => {
        concat!(
            $before,
            " (n.owner_id = $2 OR 'members' IN (n.watch_policy, n.control_policy)
               OR ($3 <> 'member' AND 'admins' IN (n.watch_policy, n.control_policy))) ",
            $after
        )
    };
}

macro_rules! select_decisions {
    ($rest:literal) => {
        concat!(
            "SELECT d.*, a.name AS agent_name, u.name AS decider_name
             FROM decisions d JOIN agents a ON a.id = d.agent_id JOIN nodes n ON n.id = d.node_id
             LEFT JOIN users u ON u.id = d.decided_by WHERE d.organization_id = $1 AND ",
            $rest
        )
    };
}

mod address;
mod agents;
mod audit;
mod containers;
mod database;
mod directory;
mod enrolments;
mod external;
mod fleet;
mod journal;
mod people;
mod pool;
mod recordings;
mod replicas;
mod row;
mod runs;
mod sessions;
mod spans;
mod teach;
mod tokens;
mod tools;
mod trail;
pub(crate) mod transfer;
mod vault;
mod webhooks;

use std::path::Path;

use deskside_protocol::api::List;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, AssertSqlSafe, SqlSafeStr, query};
use url::Url;

use self::pool::Pool;
pub use address::DatabaseUrl;
pub use agents::{AgentAct, AgentEdit, AgentRefusal, AgentTokens};
pub use audit::{AuditEntry, Ledger};
pub use database::Database;
pub use directory::{Home, Names, NodeRecord};
pub use enrolments::{CODE_LIFETIME, IssuedCode, MAX_NODES, MAX_OPEN_CODES, Redeemed};
pub use external::{MAX_EXTERNAL_SCREENS, ScreenChange};
pub use fleet::FleetAct;
pub use journal::{ArmingRefusal, Asked, Deed, Framed, JournalBounds, Ruling};
pub use people::{
    Decided, Declined, FIRST_ORGANIZATION, Invited, Joined, Login, LoginChange, MAX_API_TOKENS,
    MAX_INVITATIONS, MAX_PEOPLE, PeopleChange,
};
pub use recordings::{Layout, RecordingFilter, Reel};
pub(crate) use replicas::{Lead, Replica, Roll, listen_for_mail};
pub(crate) use row::rfc3339;
pub use runs::MAX_RUNS_IN_FLIGHT;
pub use sessions::{NewSession, Opening};
pub use spans::{Claim, Release};
pub use teach::{
    Advanced, Attempt, MAX_DEMONSTRATIONS, MAX_MESSAGES_A_MINUTE, MAX_SKILLS, NewLesson, Reader,
    Said, TeachAct, TeachError, Tried,
};
pub use tokens::{Bearer, NewToken, TokenHash, TokenKind};
pub use tools::Permits;
pub use trail::{AuditFilter, ChainCheck, Fault};
pub use vault::{SealedLogin, Unsaved};
pub use webhooks::{Delivery, WEBHOOK_WAITS, WebhookTry};

/// Pairs each migration's name with its text for SQLite and for Postgres.
macro_rules! migrations {
    ($($name:literal),*) => {
        [$((
            $name,
            include_str!(concat!("../../../migrations/sqlite/", $name, ".sql")),
            include_str!(concat!("../../../migrations/postgres/", $name, ".sql")),
        )),*]
    };
}

/// In order of version. A released migration is never edited: its checksum is in every database.
const MIGRATIONS: &[(&str, &str, &str)] = &migrations![
    "0001_watch",
    "0002_control",
    "0003_external",
    "0004_people",
    "0005_fleet",
    "0006_agents",
    "0007_scope",
    "0008_recordings",
    "0009_teach",
    "0010_tools",
    "0011_journal",
    "0012_replicas",
    "0013_lists",
    "0014_screens",
    "0015_containers"
];

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("{}", said(.0))]
    Database(sqlx::Error),
    #[error("it has schema version {0}, from a newer Deskside; upgrade, or use other data")]
    TooNew(i64),
    #[error("no server has used it yet")]
    Empty,
    #[error("{0}")]
    Migration(MigrateError),
    #[error("another replica has taken the node")]
    Moved,
}

/// sqlx would add a line number, which is of Postgres's source and reads as one of the settings.
fn said(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |own| own.message().to_owned())
}

impl From<sqlx::Error> for StorageError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

pub type Result<T, E = StorageError> = std::result::Result<T, E>;

/// Which part of a list to read: up to `limit` rows that come before the cursor.
#[derive(Debug, Clone, Copy)]
pub struct Paging<C> {
    pub before: Option<C>,
    pub limit: u32,
}

impl<C: ToString> Paging<C> {
    /// One row more than asked for shows whether there is a next page.
    fn fetch(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// The cursor, where it is an id. Every id sorts before `~`.
    fn before_id(&self) -> String {
        self.before.as_ref().map_or_else(|| "~".into(), C::to_string)
    }

    fn list<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> C) -> List<T> {
        let more = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        let next = items.last().filter(|_| more).map(|last| cursor(last).to_string());
        List { items, next }
    }
}

#[derive(Clone)]
pub struct Store {
    reader: Pool,
    /// On SQLite this is one connection, so that writers queue here instead of polling its lock.
    writer: Pool,
    replica: Option<uuid::Uuid>,
    audited: audit::Audited,
    sightings: fleet::Sightings,
}

impl Store {
    fn on(reader: Pool, writer: Pool) -> Self {
        let (audited, sightings) = Default::default();
        Self { reader, writer, replica: None, audited, sightings }
    }

    /// Opens the file, or makes it, and brings its schema up to date.
    pub async fn sqlite(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).map_err(sqlx::Error::Io)?;
        let file = Url::from_file_path(path)
            .map_err(|()| sqlx::Error::Io(std::io::ErrorKind::InvalidFilename.into()))?;
        let url = format!("sqlite://{}?mode=rwc", file.path());
        let writer = Pool::sqlite(&url, 1).await?;
        query("PRAGMA journal_mode = WAL").execute(&writer).await?;
        migrate(&writer, MIGRATIONS.iter().map(|&(name, sql, _)| (name, sql)).collect()).await?;
        Ok(Self::on(Pool::sqlite(&url, 4).await?, writer))
    }

    /// Connects to a `postgres://` address, and brings its schema up to date.
    pub async fn postgres(url: &str) -> Result<Self> {
        let pool = Pool::postgres(url, 8).await?;
        migrate(&pool, MIGRATIONS.iter().map(|&(name, _, sql)| (name, sql)).collect()).await?;
        Ok(Self::on(pool.clone(), pool))
    }

    pub async fn ping(&self) -> Result<()> {
        query("SELECT id FROM installation").fetch_optional(&self.reader).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

async fn migrate(pool: &AnyPool, scripts: Vec<(&'static str, &'static str)>) -> Result<()> {
    Ok(migrator(scripts).run(pool).await?)
}

fn migrator(scripts: Vec<(&'static str, &'static str)>) -> Migrator {
    let migrations = (1..).zip(scripts).map(|(version, (name, sql))| {
        // A checkout with CRLF line ends must give the same checksum.
        let sql = AssertSqlSafe(sql.replace('\r', "")).into_sql_str();
        Migration::new(version, name.into(), MigrationType::Simple, sql, false)
    });
    Migrator::with_migrations(migrations.collect())
}

impl From<MigrateError> for StorageError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::TooNew(version),
            other => Self::Migration(other),
        }
    }
}
