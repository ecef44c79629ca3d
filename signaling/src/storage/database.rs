//! One of the two databases, as the commands that run beside a server reach it.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection, query_scalar};
use url::Url;

use super::{DatabaseUrl, MIGRATIONS, Result, StorageError, Store};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
pub(super) const VERSIONS_TABLE: &str = "_sqlx_migrations";

#[derive(Debug, Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(DatabaseUrl),
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => url.fmt(f),
        }
    }
}

impl Database {
    /// The schema version that this Deskside writes.
    pub const NEWEST: i64 = MIGRATIONS.len() as i64;

    /// Its schema's version, which may be older than [`Self::NEWEST`] but not newer.
    pub async fn version(&self) -> Result<i64> {
        let mut connection = self.connect(false).await?;
        let version = version(&mut connection).await;
        connection.close().await?;
        version
    }

    /// Opens one that a server has made, and brings its schema up to date.
    pub async fn open(&self) -> Result<Store> {
        self.version().await?;
        match self {
            Self::Sqlite(path) => Store::sqlite(path).await,
            Self::Postgres(url) => Store::postgres(url.with_password()).await,
        }
    }

    pub async fn open_to_read(&self) -> Result<Store> {
        match self {
            Self::Sqlite(path) => Store::sqlite_read_only(path).await,
            Self::Postgres(url) => {
                self.version().await?;
                Store::postgres_read_only(url.with_password()).await
            }
        }
    }

    /// Not through a pool, which hides why it cannot connect. A file is made only if `may_make`.
    pub(super) async fn connect(&self, may_make: bool) -> Result<AnyConnection> {
        sqlx::any::install_default_drivers();
        let failed = |kind: io::ErrorKind| sqlx::Error::Io(kind.into());
        let url = match self {
            Self::Postgres(url) => url.with_password().to_owned(),
            Self::Sqlite(path) if !may_make && path.try_exists().is_ok_and(|is| !is) => {
                return Err(StorageError::Empty);
            }
            Self::Sqlite(path) => {
                let file = Url::from_file_path(std::path::absolute(path).map_err(sqlx::Error::Io)?);
                let file = file.map_err(|()| failed(io::ErrorKind::InvalidFilename))?;
                format!("sqlite://{}?mode=rwc", file.path())
            }
        };
        // A backup's statements last as long as its reader takes, which is no cause for a warning.
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        let connecting = tokio::time::timeout(CONNECT_WITHIN, options.connect());
        Ok(connecting.await.map_err(|_| failed(io::ErrorKind::TimedOut))??)
    }
}

pub(super) fn is_sqlite(connection: &AnyConnection) -> bool {
    connection.backend_name() == "SQLite"
}

/// Every table, from the schema itself, so that a new migration needs no word here.
pub(super) async fn tables(connection: &mut AnyConnection) -> Result<Vec<String>> {
    let select = match is_sqlite(connection) {
        true => "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
        false => "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
    };
    let mut names: Vec<String> = query_scalar(select).fetch_all(connection).await?;
    names.sort();
    Ok(names)
}

pub(super) async fn version(connection: &mut AnyConnection) -> Result<i64> {
    if !tables(connection).await?.iter().any(|name| name == VERSIONS_TABLE) {
        return Err(StorageError::Empty);
    }
    let newest = query_scalar("SELECT version FROM _sqlx_migrations ORDER BY version DESC LIMIT 1");
    match newest.fetch_optional(connection).await?.ok_or(StorageError::Empty)? {
        version if version > Database::NEWEST => Err(StorageError::TooNew(version)),
        version => Ok(version),
    }
}

impl StorageError {
    /// By SQLite's code, or Postgres's.
    pub fn is_full(&self) -> bool {
        self.has_code(&["13", "53100"])
    }

    /// Postgres keeps no NUL in text.
    pub fn is_bad_text(&self) -> bool {
        self.has_code(&["22021"])
    }

    fn has_code(&self, codes: &[&str]) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        error.code().is_some_and(|code| codes.contains(&&*code))
    }
}
