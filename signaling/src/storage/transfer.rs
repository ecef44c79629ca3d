//! Every row of a database as of one moment, out of it and into an empty one of either kind.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sqlx::any::{AnyRow, AnyTypeInfoKind};
use sqlx::{Any, AnyConnection, AssertSqlSafe, Column, Connection, Row, Transaction, ValueRef};
use sqlx::{query, query_as, query_scalar, raw_sql};

use super::database::{VERSIONS_TABLE, is_sqlite, tables, version};
use super::{Database, Framed, MIGRATIONS, Reel, Result, StorageError, migrator};

/// These say which servers are running now, which is not true of a copy.
const LIVE_TABLES: [&str; 4] = ["replicas", "node_homes", "replica_mail", "rates"];

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    Null,
    Integer(i64),
    Text(String),
    Bytes { base64: String },
}

/// A row's cells, and its table's columns.
pub struct AnyCells(AnyRow);

impl AnyCells {
    pub fn columns(&self) -> Vec<String> {
        self.0.columns().iter().map(|column| column.name().to_owned()).collect()
    }

    pub fn cells(&self) -> Result<Vec<Cell>> {
        let cell = |at: usize| {
            let value = self.0.try_get_raw(at)?;
            let kind = value.type_info().kind();
            Ok(match kind {
                _ if value.is_null() => Cell::Null,
                AnyTypeInfoKind::Text => Cell::Text(self.0.try_get(at)?),
                AnyTypeInfoKind::Blob => {
                    Cell::Bytes { base64: STANDARD.encode(self.0.try_get::<Vec<u8>, _>(at)?) }
                }
                _ => Cell::Integer(self.0.try_get(at)?),
            })
        };
        (0..self.0.len()).map(cell).collect()
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn list(columns: &[String]) -> String {
    columns.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

fn select<'a>(from: &'a mut AnyConnection, sql: String) -> BoxStream<'a, Result<AnyRow>> {
    query(AssertSqlSafe(sql)).fetch(from).err_into().boxed()
}

async fn carried_tables(connection: &mut AnyConnection) -> Result<Vec<String>> {
    let mut names = tables(connection).await?;
    names.retain(|name| name != VERSIONS_TABLE && !LIVE_TABLES.contains(&name.as_str()));
    Ok(names)
}

/// One reading transaction. It holds up no writer.
pub struct Snapshot {
    connection: AnyConnection,
    pub schema: i64,
    pub tables: Vec<String>,
}

impl Snapshot {
    pub async fn take(database: &Database) -> Result<Self> {
        let mut connection = database.connect(false).await?;
        let begin = match database {
            Database::Sqlite(_) => "BEGIN",
            Database::Postgres(_) => {
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                 SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
            }
        };
        raw_sql(begin).execute(&mut connection).await?;
        let schema = version(&mut connection).await?;
        Ok(Self { tables: carried_tables(&mut connection).await?, schema, connection })
    }

    pub fn rows(&mut self, table: &str) -> BoxStream<'_, Result<AnyCells>> {
        let all = format!("SELECT * FROM {}", quoted(table));
        select(&mut self.connection, all).map_ok(AnyCells).boxed()
    }

    /// The recordings that have bytes to play, oldest first, as those are the next to expire.
    pub fn reels(&mut self) -> BoxStream<'_, Result<Reel>> {
        let playable = "state IN ('recording', 'saved') AND bytes > 0 ORDER BY started_at";
        self.those_of("recordings", playable, super::recordings::reel)
    }

    pub fn frames(&mut self) -> BoxStream<'_, Result<Framed>> {
        self.those_of("journal", "frames = 'kept' ORDER BY at", super::journal::framed)
    }

    fn those_of<T: Send + 'static>(
        &mut self,
        table: &str,
        condition: &str,
        read: fn(&AnyRow) -> Result<T>,
    ) -> BoxStream<'_, Result<T>> {
        // An older schema may lack it.
        if !self.tables.iter().any(|name| name == table) {
            return stream::empty().boxed();
        }
        let rows = select(&mut self.connection, format!("SELECT * FROM {table} WHERE {condition}"));
        rows.map(move |row| read(&row?)).boxed()
    }

    pub async fn end(self) -> Result<()> {
        Ok(self.connection.close().await?)
    }
}

/// A database that is to be filled.
pub struct Target(AnyConnection);

impl Target {
    pub async fn open(database: &Database) -> Result<Self> {
        let mut connection = database.connect(true).await?;
        // Nodes and agents name each other, so no order of tables would satisfy the references.
        let prepare = match database {
            Database::Sqlite(_) => "PRAGMA foreign_keys = OFF",
            Database::Postgres(_) => {
                "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0"
            }
        };
        raw_sql(prepare).execute(&mut connection).await?;
        Ok(Self(connection))
    }

    /// Makes the tables of that schema version, in a transaction that leaves nothing behind unless
    /// it is committed. `None` if the database has rows, or the tables of a later version.
    pub async fn begin(&mut self, schema: i64) -> Result<Option<Filling<'_>>> {
        let mut tx = self.0.begin().await?;
        let is_sqlite = is_sqlite(&tx);
        for table in carried_tables(&mut tx).await? {
            let one = format!("SELECT 1 FROM {} LIMIT 1", quoted(&table));
            if query(AssertSqlSafe(one)).fetch_optional(&mut *tx).await?.is_some() {
                return Ok(None);
            }
        }
        let scripts = MIGRATIONS.iter().take(schema as usize);
        let scripts =
            scripts.map(|&(name, one, other)| (name, if is_sqlite { one } else { other }));
        match migrator(scripts.collect()).run(&mut *tx).await.map_err(StorageError::from) {
            Err(StorageError::TooNew(_)) => return Ok(None),
            migrated => migrated?,
        }
        let mut references = Vec::new();
        if !is_sqlite {
            let select = query_as::<_, (String, String, String)>(
                "SELECT conrelid::regclass::text, conname::text, pg_get_constraintdef(oid)
                 FROM pg_constraint WHERE contype = 'f' AND connamespace =
                    (SELECT oid FROM pg_namespace WHERE nspname = current_schema())",
            );
            for (table, name, definition) in select.fetch_all(&mut *tx).await? {
                let name = quoted(&name);
                let drop = format!("ALTER TABLE {table} DROP CONSTRAINT {name}");
                raw_sql(AssertSqlSafe(drop)).execute(&mut *tx).await?;
                references.push(format!("ALTER TABLE {table} ADD CONSTRAINT {name} {definition}"));
            }
        }
        Ok(Some(Filling { tx, references }))
    }

    pub async fn close(self) {
        let _ = self.0.close().await;
    }
}

pub struct Filling<'a> {
    tx: Transaction<'a, Any>,
    /// The statements that put Postgres's foreign keys back.
    references: Vec<String>,
}

impl Filling<'_> {
    pub async fn insert(
        &mut self,
        table: &str,
        columns: &[String],
        rows: Vec<Vec<Cell>>,
    ) -> Result<()> {
        let mut sql = format!("INSERT INTO {} ({}) VALUES ", quoted(table), list(columns));
        let (is_sqlite, mut bound) = (is_sqlite(&self.tx), 0);
        for (at, row) in rows.iter().enumerate() {
            let places = row.iter().map(|cell| match cell {
                // A bound NULL would need its column's type.
                Cell::Null => "NULL".into(),
                _ if is_sqlite => "?".into(),
                _ => {
                    bound += 1;
                    format!("${bound}")
                }
            });
            let places = places.collect::<Vec<String>>().join(",");
            let _ = write!(sql, "{}({places})", if at == 0 { "" } else { "," });
        }
        let mut insert = query(AssertSqlSafe(sql)).persistent(false);
        for cell in rows.into_iter().flatten() {
            insert = match cell {
                Cell::Null => insert,
                Cell::Integer(number) => insert.bind(number),
                Cell::Text(text) => insert.bind(text),
                Cell::Bytes { base64 } => {
                    let bytes = STANDARD.decode(base64);
                    insert.bind(bytes.map_err(|error| sqlx::Error::Decode(error.into()))?)
                }
            };
        }
        insert.execute(&mut *self.tx).await?;
        Ok(())
    }

    /// What has been inserted, as the database now gives it.
    pub fn rows(&mut self, table: &str, columns: &[String]) -> BoxStream<'_, Result<AnyCells>> {
        let all = format!("SELECT {} FROM {}", list(columns), quoted(table));
        select(&mut self.tx, all).map_ok(AnyCells).boxed()
    }

    /// Fails unless every reference holds.
    pub async fn commit(mut self) -> Result<()> {
        for statement in self.references {
            raw_sql(AssertSqlSafe(statement)).execute(&mut *self.tx).await?;
        }
        if is_sqlite(&self.tx) {
            let broken = query_scalar::<_, String>("PRAGMA foreign_key_check");
            if let Some(table) = broken.fetch_optional(&mut *self.tx).await? {
                let fault = format!("a row of {table} names a row that is not there");
                return Err(sqlx::Error::InvalidArgument(fault).into());
            }
        } else {
            // Until it has statistics, Postgres plans for empty tables.
            for table in carried_tables(&mut self.tx).await? {
                let analyze = format!("ANALYZE {}", quoted(&table));
                raw_sql(AssertSqlSafe(analyze)).execute(&mut *self.tx).await?;
            }
        }
        Ok(self.tx.commit().await?)
    }
}
