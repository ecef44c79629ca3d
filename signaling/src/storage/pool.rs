//! Connections to a database that may go away. While it is away nothing waits for it.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use prometheus::{PullingGauge, Registry};
use sqlx::any::{AnyPoolOptions, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::pool::{PoolConnection, PoolConnectionMetadata};
use sqlx::{Any, AnyConnection, AnyPool, Connection, Either, Error, Execute, Executor};
use sqlx::{SqlStr, Transaction};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::{Result, StorageError, Store};

const ACQUIRE_WITHIN: Duration = Duration::from_secs(5);
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// Postgres is away once an open connection, and then a new one, have been silent this long.
const PING_WITHIN: Duration = Duration::from_secs(1);
const CONNECT_WITHIN: Duration = Duration::from_secs(2);
/// For work that others queue behind, should a lock hold it up.
const PROMPTLY: Duration = Duration::from_secs(10);
/// Postgres's codes for being shut down, having crashed, and starting up.
const GOING_OR_COMING: [&str; 3] = ["57P01", "57P02", "57P03"];
/// A server whose machine dies in a transaction would otherwise keep its locks for two hours.
const NOTICE_DEAD_CLIENTS: &str = "SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 10000";

#[derive(Debug, Clone, Copy, Default)]
struct Reach {
    is_away: bool,
    /// When it last went away.
    lost_at: Option<Instant>,
}

impl Reach {
    /// A connection from before an outage may lead nowhere, and never say so.
    fn trusts(&self, connection: &PoolConnectionMetadata) -> bool {
        self.lost_at.is_none_or(|at| connection.age < at.elapsed())
    }
}

#[derive(Debug, Clone)]
pub(super) struct Pool {
    connections: AnyPool,
    /// `None` for a file, which is never away.
    reach: Option<watch::Receiver<Reach>>,
}

fn options(connections: u32) -> AnyPoolOptions {
    sqlx::any::install_default_drivers();
    AnyPoolOptions::new().max_connections(connections).acquire_timeout(ACQUIRE_WITHIN)
}

fn away() -> Error {
    Error::Io(io::Error::new(io::ErrorKind::NotConnected, "it does not answer"))
}

fn is_away(error: &Error) -> bool {
    match error {
        Error::Database(error) => error.code().is_some_and(|it| GOING_OR_COMING.contains(&&*it)),
        other => matches!(other, Error::Io(_)),
    }
}

impl StorageError {
    /// Whether the database could not be reached, as against having refused a statement.
    pub fn is_away(&self) -> bool {
        matches!(self, Self::Database(error) if is_away(error))
    }
}

impl Pool {
    pub async fn sqlite(url: &str, connections: u32) -> Result<Self> {
        Ok(Self { connections: options(connections).connect(url).await?, reach: None })
    }

    pub async fn postgres(url: &str, connections: u32) -> Result<Self> {
        let (found, reach) = watch::channel(Reach::default());
        let (on_acquire, on_release) = (reach.clone(), reach.clone());
        let options = options(connections)
            .after_connect(|new, _| new.execute(NOTICE_DEAD_CLIENTS).map_ok(drop).boxed())
            .test_before_acquire(false)
            .before_acquire(move |idle, about| {
                let is_trusted = on_acquire.borrow().trusts(&about);
                async move { Ok(is_trusted && idle.ping().await.is_ok()) }.boxed()
            })
            .after_release(move |_, about| {
                std::future::ready(Ok(on_release.borrow().trusts(&about))).boxed()
            });
        let connections = match options.connect(url).await {
            // A pool that gives up does not say why.
            Err(Error::PoolTimedOut) => {
                let alone = timeout(CONNECT_WITHIN, AnyConnection::connect(url)).await;
                return Err(alone.ok().and_then(|it| it.err()).unwrap_or_else(away).into());
            }
            connected => connected?,
        };
        let url = url.to_owned();
        tokio::spawn(async move {
            tokio::select! {
                () = probe(&url, &found) => {}
                () = found.closed() => {}
            }
        });
        Ok(Self { connections, reach: Some(reach) })
    }

    pub async fn begin(&self) -> Result<Transaction<'static, Any>, Error> {
        self.unless_away(self.connections.begin()).await
    }

    pub async fn acquire(&self) -> Result<PoolConnection<Any>, Error> {
        self.unless_away(self.connections.acquire()).await
    }

    /// Does not wait for connections to a database that is away.
    pub async fn close(&self) {
        let _ = self.unless_away(self.connections.close().map(Ok::<_, Error>)).await;
    }

    async fn unless_away<T, E: From<Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let Some(mut reach) = self.reach.clone() else { return work.await };
        let is_away = async { reach.wait_for(|now| now.is_away).await.is_ok() };
        tokio::select! {
            biased;
            true = is_away => Err(away().into()),
            outcome = work => outcome,
        }
    }
}

/// Has a connection of its own, so that a busy pool does not pass for an outage.
async fn probe(url: &str, found: &watch::Sender<Reach>) {
    let mut open = None;
    loop {
        let cause = ask(url, &mut open).await.err();
        if cause.is_some() != found.borrow().is_away {
            match &cause {
                Some(cause) => tracing::error!(%cause, "the database is away"),
                None => tracing::info!("the database is back"),
            }
            found.send_modify(|reach| {
                reach.is_away = cause.is_some();
                reach.lost_at = reach.is_away.then(Instant::now).or(reach.lost_at);
            });
        }
        sleep(PROBE_EVERY).await;
    }
}

async fn ask(url: &str, open: &mut Option<AnyConnection>) -> Result<(), Error> {
    if let Some(connection) = open
        && matches!(timeout(PING_WITHIN, connection.ping()).await, Ok(Ok(())))
    {
        return Ok(());
    }
    *open = None;
    match timeout(CONNECT_WITHIN, AnyConnection::connect(url)).await.map_err(|_| away())? {
        Ok(connection) => *open = Some(connection),
        // It runs, and may take no new client while it goes on serving the pool's.
        Err(error @ Error::Database(_)) if !is_away(&error) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

impl Store {
    pub fn is_away(&self) -> bool {
        self.writer.reach.as_ref().is_some_and(|reach| reach.borrow().is_away)
    }

    /// Fails at once if the database is away.
    pub fn check_reach(&self) -> Result<()> {
        if self.is_away() { Err(away().into()) } else { Ok(()) }
    }

    /// Gives up on a whole transaction when the database goes away, or keeps it waiting. One that
    /// is given up may still have been committed.
    pub async fn promptly<T, E: From<Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        if self.writer.reach.is_none() {
            return work.await;
        }
        let outcome = timeout(PROMPTLY, self.writer.unless_away(work)).await;
        outcome.unwrap_or_else(|_| Err(Error::Io(io::ErrorKind::TimedOut.into()).into()))
    }

    pub(crate) fn register_reach(&self, registry: &Registry) -> prometheus::Result<()> {
        let reach = self.writer.reach.clone();
        let is_up = move || f64::from(reach.as_ref().is_none_or(|it| !it.borrow().is_away));
        let help = "1 while the database answers";
        let gauge = PullingGauge::new("deskside_database_up", help, Box::new(is_up))?;
        registry.register(Box::new(gauge))
    }
}

impl Deref for Pool {
    type Target = AnyPool;

    fn deref(&self) -> &AnyPool {
        &self.connections
    }
}

impl<'p> Executor<'p> for &'_ Pool {
    type Database = Any;

    fn fetch_many<'e, 'q: 'e, E: 'q + Execute<'q, Any>>(
        self,
        query: E,
    ) -> BoxStream<'e, Result<Either<AnyQueryResult, AnyRow>, Error>> {
        let start = (self.clone(), self.connections.fetch_many(query));
        let rows = stream::try_unfold(start, |(pool, mut rows)| async move {
            let next = pool.unless_away(rows.try_next()).await?;
            Ok(next.map(|row| (row, (pool, rows))))
        });
        rows.boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E: 'q + Execute<'q, Any>>(
        self,
        query: E,
    ) -> BoxFuture<'e, Result<Option<AnyRow>, Error>> {
        let (pool, row) = (self.clone(), self.connections.fetch_optional(query));
        async move { pool.unless_away(row).await }.boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [AnyTypeInfo],
    ) -> BoxFuture<'e, Result<AnyStatement, Error>>
    where
        'p: 'e,
    {
        self.connections.prepare_with(sql, parameters)
    }
}
