//! The roll of live replicas.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::postgres::PgListener;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, Connection, Row, query};
use tokio::sync::Notify;
use tokio::time::timeout;
use uuid::Uuid;

use crate::storage::row::Columns;
use crate::storage::{DatabaseUrl, Result};

const ANSWER_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Replica {
    /// The oldest replica has the lowest.
    pub id: Uuid,
    pub address: SocketAddr,
    /// What the others must show it.
    pub secret: String,
    /// Tells one vault key from another.
    pub key_mark: String,
    pub beat: i64,
}

impl Replica {
    pub(super) fn of(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.parse("id")?,
            address: row.parse("address")?,
            secret: row.parse("secret")?,
            key_mark: row.parse("key_mark")?,
            beat: row.try_get("beat")?,
        })
    }
}

/// It has a connection of its own, so that a replica whose pool is busy does not pass for dead.
pub struct Roll {
    url: DatabaseUrl,
    connection: Option<AnyConnection>,
}

impl Roll {
    pub fn new(url: DatabaseUrl) -> Self {
        Self { url, connection: None }
    }

    /// A connection that fails, or falls silent, is not used again.
    async fn run(&mut self, statement: Query<'_, Any, AnyArguments>) -> Result<Vec<AnyRow>> {
        let running = async {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => AnyConnection::connect(self.url.with_password()).await?,
            };
            let rows = statement.fetch_all(&mut connection).await?;
            self.connection = Some(connection);
            Ok(rows)
        };
        let silent = |_| sqlx::Error::Io(io::ErrorKind::TimedOut.into());
        timeout(ANSWER_WITHIN, running).await.map_err(silent)?
    }

    pub async fn enter(&mut self, me: &Replica) -> Result<()> {
        let insert = bound!(
            "INSERT INTO replicas (id, address, secret, key_mark, beat) VALUES ($1, $2, $3, $4, 0)
             ON CONFLICT DO NOTHING",
            me.id.to_string(),
            me.address.to_string(),
            me.secret.clone(),
            me.key_mark.clone(),
        );
        self.run(insert).await.map(drop)
    }

    /// `false` if the replica has been struck off.
    pub async fn beat(&mut self, me: Uuid) -> Result<bool> {
        let update = "UPDATE replicas SET beat = beat + 1 WHERE id = $1 RETURNING beat";
        Ok(!self.run(bound!(update, me.to_string())).await?.is_empty())
    }

    /// Oldest first.
    pub async fn call(&mut self) -> Result<Vec<Replica>> {
        self.run(query("SELECT * FROM replicas ORDER BY id"))
            .await?
            .iter()
            .map(Replica::of)
            .collect()
    }

    /// Its nodes lose their home. With a `beat`, this is done only if it has not beaten since.
    pub async fn strike(&mut self, id: Uuid, beat: Option<i64>) -> Result<bool> {
        let delete = "DELETE FROM replicas WHERE id = $1 AND $2 IN (-1, beat) RETURNING beat";
        Ok(!self.run(bound!(delete, id.to_string(), beat.unwrap_or(-1))).await?.is_empty())
    }
}

/// Rings whenever any replica posts mail. A ring can be lost, so look now and then too.
pub async fn listen_for_mail(url: &DatabaseUrl, bell: &Notify) -> Infallible {
    loop {
        if let Ok(mut listener) = PgListener::connect(url.with_password()).await
            && listener.listen("deskside_mail").await.is_ok()
        {
            listener.eager_reconnect(false);
            while let Ok(Some(_)) = listener.try_recv().await {
                bell.notify_one();
            }
        }
        tokio::time::sleep(ANSWER_WITHIN).await;
    }
}
