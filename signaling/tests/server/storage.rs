//! Each test runs on SQLite and then on Postgres.

use deskside_protocol::api::{NewTask, Person, StartRun};
use deskside_protocol::*;
use deskside_signaling::storage::*;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use sqlx::{AnyPool, AssertSqlSafe, query};

use crate::support::names;

pub struct Db {
    pub store: Store,
    pub home: Home,
    /// For changes that the store would never make.
    pub raw: AnyPool,
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

pub fn first<C>(limit: u32) -> Paging<C> {
    Paging { before: None, limit }
}

async fn new_postgres() -> String {
    let server = std::env::var("DESKSIDE_TEST_POSTGRES");
    let server = server.expect("these tests need Postgres: run them under scripts/with-postgres");
    sqlx::any::install_default_drivers();
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let admin = AnyPool::connect(&server).await.unwrap();
    query(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&admin).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    url.into()
}

pub async fn on_both(test: impl AsyncFn(Db)) {
    let run = async |store: Store, url: &str| {
        println!("on {url}");
        let home = store.add_organization(&names(), at(0)).await.unwrap();
        test(Db { store, home, raw: AnyPool::connect(url).await.unwrap() }).await;
    };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("test.db");
    run(Store::sqlite(&file).await.unwrap(), &format!("sqlite://{}", file.display())).await;
    let url = new_postgres().await;
    run(Store::postgres(&url).await.unwrap(), &url).await;
}

impl Db {
    pub async fn new_session(&self) -> NewSession {
        let Home { org, owner, node, .. } = self.home;
        NewSession {
            id: SessionId::generate(),
            org,
            user: Person { id: owner, name: "Owner".into() },
            agent: self.store.add_agent(org, node, "Other", at(0)).await.unwrap(),
            node,
            channel: Channel::Screen,
            reason: OpenReason::Watch,
        }
    }

    pub async fn start(&self, url: Option<&str>, second: i64) -> Option<api::Run> {
        let task = NewTask { title: "Invoice".into(), url: url.map(String::from) };
        let start = StartRun { task, mission: None };
        self.store.start_run(self.home.org, self.home.agent, start, at(second)).await.unwrap()
    }

    async fn append(&self, id: AuditId) -> Result<()> {
        let mut ledger = self.store.ledger(self.home.org).await?;
        let (actor, node, agent, session, reason, detail) = Default::default();
        let (kind, at) = (AuditKind::SessionOpened, at(0));
        ledger
            .append(AuditEntry { id, kind, at, actor, node, agent, session, reason, detail })
            .await?;
        ledger.commit().await
    }
}

#[tokio::test]
async fn the_directory_keeps_each_organization_to_itself() {
    on_both(async |Db { store, home, .. }| {
        store.ping().await.unwrap();
        assert_eq!(store.installation().await.unwrap(), store.installation().await.unwrap());
        let other = store.add_organization(&names(), at(1)).await.unwrap();
        assert_eq!(store.home().await.unwrap(), Some(home));
        assert_eq!(store.agent(other.org, home.agent).await.unwrap(), None);
        assert!(store.node(other.org, home.node).await.unwrap().is_none());
        assert_eq!(store.node(home.org, home.node).await.unwrap().unwrap().owner, home.owner);

        let newer = store.add_agent(home.org, home.node, "Newer", at(2)).await.unwrap();
        let page = store.agents(home.org, first(1)).await.unwrap();
        assert_eq!((page.items[0].id, page.next), (newer, Some(newer.to_string())));
        let page = store.agents(home.org, Paging { before: Some(newer), limit: 1 }).await.unwrap();
        assert_eq!((page.items[0].id, page.next), (home.agent, None));

        store.node_seen(home.node, "linux", at(3)).await.unwrap();
        let [node] = &store.nodes(home.org, first(9)).await.unwrap().items[..] else { panic!() };
        assert_eq!(node.last_seen_at.as_deref(), Some("2027-01-15T08:00:03.000Z"));

        assert_eq!(store.quality(home.owner, home.node).await.unwrap(), None);
        for quality in Quality::ALL {
            store.choose_quality(home.org, home.owner, home.node, quality).await.unwrap();
            assert_eq!(store.quality(home.owner, home.node).await.unwrap(), Some(quality));
        }
    })
    .await;
}

#[tokio::test]
async fn tokens_expire_are_crowded_out_and_are_revoked_once() {
    on_both(async |Db { store, home, .. }| {
        let hashes = ["oldest", "lasting", "expiring"].map(TokenHash::of);
        let (org, kind) = (home.org, TokenKind::Cookie);
        for (hash, expires) in hashes.iter().zip([None, None, Some(at(10))]) {
            let subject = home.owner.to_string();
            let token = NewToken { org, kind, subject, label: "test", expires, keep: 2 };
            store.add_token(hash, token, at(0)).await.unwrap();
        }
        let [oldest, lasting, expiring] = &hashes;
        let owner = Bearer::Person(Person { id: home.owner, name: "Owner".into() });
        assert_eq!(store.token(oldest, at(0)).await.unwrap(), None);
        assert_eq!(store.token(expiring, at(9)).await.unwrap(), Some((org, kind, owner)));
        assert_eq!(store.token(expiring, at(10)).await.unwrap(), None);
        let revoked =
            try_join_all((0..4).map(|_| store.revoke_token(lasting, kind))).await.unwrap();
        assert_eq!(revoked.iter().filter(|won| **won).count(), 1);
        store.sign_out_everywhere(home.owner).await.unwrap();
        assert_eq!(store.token(expiring, at(0)).await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn the_organizations_limit_holds_when_many_open_at_once() {
    on_both(async |db| {
        let mut opening = Vec::new();
        for _ in 0..8 {
            opening.push(db.store.open_session(db.new_session().await, 5, at(0)));
        }
        let opened = try_join_all(opening).await.unwrap();
        assert_eq!(opened.iter().filter(|one| **one == Opening::Opened).count(), 5);
        assert_eq!(db.store.open_sessions(db.home.org).await.unwrap().len(), 5);
        assert_eq!(db.store.close_all_sessions(CloseReason::Error, at(1)).await.unwrap(), 5);
        assert_eq!(
            db.store.check_audit(db.home.org).await.unwrap(),
            ChainCheck::Intact { rows: 10 }
        );
    })
    .await;
}

#[tokio::test]
async fn a_session_keeps_its_bindings_and_its_first_reason_for_ending() {
    on_both(async |db| {
        let (store, org, new) = (&db.store, db.home.org, db.new_session().await);
        let id = new.id;
        store.open_session(new, 5, at(0)).await.unwrap();
        store.session_live(id, at(1)).await.unwrap();
        assert_eq!(store.session(org, id).await.unwrap().unwrap().state, SessionState::Live);
        assert_eq!(store.node_of_session(id).await.unwrap(), Some(db.home.node));
        let runs = [db.start(None, 0).await.unwrap().id, db.start(None, 0).await.unwrap().id];
        for run in [runs[1], runs[0]] {
            store.bind_run(org, id, run, at(2)).await.unwrap();
        }
        for reason in [CloseReason::Stalled, CloseReason::Error] {
            store.close_session(org, id, reason, at(3)).await.unwrap();
        }
        let session = store.sessions(org, first(9)).await.unwrap().items.remove(0);
        assert_eq!(session.close_reason, Some(CloseReason::Stalled));
        assert!(session.runs.iter().map(|run| run.run_id).eq([runs[1], runs[0]]));
        assert_eq!(store.node_of_session(id).await.unwrap(), None);

        let newest = store.audit(org, first(1)).await.unwrap();
        assert_eq!(newest.items[0].reason.as_deref(), Some("stalled"));
        let before = newest.next.unwrap().parse().ok();
        let rest = store.audit(org, Paging { before, limit: 9 }).await.unwrap();
        assert!(rest.items.iter().map(|row| row.kind).eq([AuditKind::SessionOpened]));
    })
    .await;
}

#[tokio::test]
async fn the_audit_chain_takes_each_id_once() {
    on_both(async |db| {
        let ids = [(); 4].map(|()| AuditId::generate());
        try_join_all(ids.iter().chain(&ids).map(|id| db.append(*id))).await.unwrap();
        let check = db.store.check_audit(db.home.org).await.unwrap();
        assert_eq!(check, ChainCheck::Intact { rows: 4 });
    })
    .await;
}

#[tokio::test]
async fn runs_share_a_task_and_expire_unless_renewed() {
    on_both(async |db| {
        let (store, Home { org, agent, .. }) = (&db.store, db.home);
        let (stale, renewed) = (db.start(None, 0).await.unwrap(), db.start(None, 0).await.unwrap());
        let other = db.start(Some("https://example.test"), 0).await.unwrap();
        assert_eq!(store.task(org, stale.task.id).await.unwrap().unwrap().runs.len(), 2);
        assert_eq!(store.brief(org, agent).await.unwrap().unwrap().task_id, other.task.id);

        assert!(store.update_run(org, other.id, RunState::Succeeded, at(1)).await.unwrap());
        assert!(!store.update_run(org, other.id, RunState::Running, at(2)).await.unwrap());
        assert!(store.update_run(org, renewed.id, RunState::Running, at(9)).await.unwrap());
        assert_eq!(store.expire_runs(at(5), at(10)).await.unwrap(), [agent]);
        assert_eq!(store.run(org, stale.id).await.unwrap().unwrap().state, RunState::Expired);
        store.renew_runs(agent, at(20)).await.unwrap();
        assert_eq!(store.expire_runs(at(15), at(21)).await.unwrap(), []);
        assert_eq!(store.brief(org, agent).await.unwrap().unwrap().run_id, renewed.id);

        for _ in 1..MAX_RUNS_IN_FLIGHT {
            db.start(None, 30).await.unwrap();
        }
        assert_eq!(db.start(None, 30).await, None);
    })
    .await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused() {
    let url = new_postgres().await;
    Store::postgres(&url).await.unwrap();
    let raw = AnyPool::connect(&url).await.unwrap();
    query("UPDATE _sqlx_migrations SET version = 999 WHERE version = 1")
        .execute(&raw)
        .await
        .unwrap();
    assert!(matches!(Store::postgres(&url).await, Err(StorageError::TooNew(999))));
}

#[tokio::test]
async fn sqlite_opens_in_a_folder_with_any_name() {
    let folder = tempfile::Builder::new().prefix("é #%20 ").tempdir().unwrap();
    let file = folder.path().join("test.db");
    Store::sqlite(&file).await.unwrap().ping().await.unwrap();
    assert!(file.exists());
}
