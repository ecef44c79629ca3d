//! Reading the audit trail. The tests of storage run on SQLite and then on Postgres.

use deskside_protocol::AuditKind::*;
use deskside_protocol::api::Person;
use deskside_protocol::*;
use deskside_signaling::storage::*;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, query};

use crate::storage::{Db, at, first, on_both};
use crate::support::{Rig, names, refused};

fn entry(kind: AuditKind, second: i64) -> AuditEntry {
    let (actor, node, agent, session, reason, detail) = Default::default();
    let id = AuditId::generate();
    AuditEntry { id, kind, at: at(second), actor, node, agent, session, reason, detail }
}

async fn write(store: &Store, org: OrgId, entries: impl IntoIterator<Item = AuditEntry>) {
    let mut ledger = store.ledger(org).await.unwrap();
    for entry in entries {
        ledger.append(entry).await.unwrap();
    }
    ledger.commit().await.unwrap();
}

async fn add_person(db: &Db, role: Role) -> Person {
    let id = UserId::generate();
    let insert = query(
        "INSERT INTO users (id, organization_id, name, role, created_at) VALUES ($1, $2, $3, $3, 0)",
    );
    let insert = insert.bind(id.to_string()).bind(db.home.org.to_string()).bind(role.as_str());
    insert.execute(&db.raw).await.unwrap();
    Person { id, name: role.to_string() }
}

/// The numbers of the rows that meet `filter`, read two at a time.
async fn numbers(store: &Store, filter: &AuditFilter) -> Vec<i64> {
    let (mut numbers, mut before) = (Vec::new(), None);
    loop {
        let page = store.audit(filter.clone(), Paging { before, limit: 2 }).await.unwrap();
        numbers.extend(page.items.iter().map(|row| row.seq));
        let Some(next) = page.next else { return numbers };
        before = next.parse().ok();
    }
}

#[tokio::test]
async fn every_combination_of_filters_gives_exactly_its_rows() {
    on_both(async |db| {
        let Home { org, agent, node, owner } = db.home;
        let (person, session) = (Person { id: owner, name: "Owner".into() }, SessionId::generate());
        let stranger = Person { id: UserId::generate(), name: "Other".into() };
        // Row `n + 1` fails filter `k` if bit `k` of `n` is set.
        let row = |n: i64| {
            let meets = |filter: u32| n >> filter & 1 == 0;
            let kind = if meets(0) { [ControlGranted, ControlRefused] } else { [SessionOpened; 2] };
            let second = if meets(5) { [10, 19] } else { [9, 20] };
            let either = n.count_ones() as usize % 2;
            AuditEntry {
                actor: Some(if meets(1) { person.clone() } else { stranger.clone() }),
                agent: Some(if meets(2) { agent } else { AgentId::generate() }),
                node: meets(3).then_some(node),
                session: meets(4).then_some(session),
                ..entry(kind[either], second[either])
            }
        };
        write(&db.store, org, (0..64).map(row)).await;
        let other = db.store.add_organization(&names(), at(0)).await.unwrap().org;
        write(&db.store, other, [row(0)]).await;

        for used in 0..64 {
            let uses = |filter: u32| used >> filter & 1 == 1;
            let filter = AuditFilter {
                kinds: if uses(0) { vec![ControlGranted, ControlRefused] } else { vec![] },
                person: uses(1).then_some(owner),
                agent: uses(2).then_some(agent),
                node: uses(3).then_some(node),
                session: uses(4).then_some(session),
                from: uses(5).then_some(at(10)),
                to: uses(5).then_some(at(20)),
                ..org.into()
            };
            let expected = (0..64).rev().filter(|n| n & used == 0).map(|n| n + 1);
            assert_eq!(numbers(&db.store, &filter).await, Vec::from_iter(expected), "{filter:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn the_owner_and_admins_read_every_row_and_a_member_their_own() {
    on_both(async |db| {
        let (store, Home { org, owner, .. }) = (&db.store, db.home);
        let admin = add_person(&db, Role::Admin).await;
        let member = add_person(&db, Role::Member).await;
        let actors = [Some(admin.clone()), Some(member.clone()), None];
        write(store, org, actors.map(|actor| AuditEntry { actor, ..entry(SessionOpened, 0) }))
            .await;

        for (reader, rows, people) in [
            (owner, vec![3, 2, 1], 3),
            (admin.id, vec![3, 2, 1], 3),
            (member.id, vec![2], 1),
            (UserId::generate(), vec![], 0),
        ] {
            let readable = store.audit_readable_by(org, reader).await.unwrap();
            assert_eq!(numbers(store, &readable).await, rows);
            assert_eq!(store.audit_people(&readable, first(9)).await.unwrap().items.len(), people);
        }
        let readable = store.audit_readable_by(org, member.id).await.unwrap();
        assert!(
            numbers(store, &AuditFilter { person: Some(admin.id), ..readable }).await.is_empty()
        );
    })
    .await;
}

#[tokio::test]
async fn a_release_is_read_with_its_span_and_the_names_of_its_computer() {
    on_both(async |Db { store, home, .. }| {
        let release = |started: i64| AuditEntry {
            agent: Some(home.agent),
            node: Some(home.node),
            detail: Some(json!({ "started_at": at(started).as_millisecond() })),
            ..entry(ControlReleased, 70)
        };
        write(&store, home.org, [entry(ControlGranted, 5), release(99), release(5)]).await;
        let rows = store.audit(home.org, first(9)).await.unwrap().items;
        assert!(rows.iter().map(|row| row.duration_ms).eq([Some(65_000), Some(0), None]));
        assert_eq!(rows[0].started_at.as_deref(), Some("2027-01-15T08:00:05.000Z"));
        assert_eq!(rows[0].agent_name.as_deref(), Some("Agent"));
        assert_eq!(rows[0].node_name.as_deref(), Some("Node"));
    })
    .await;
}

#[tokio::test]
async fn a_check_names_the_first_row_that_was_changed_removed_moved_or_added() {
    let swap = "UPDATE audit SET seq = 9 WHERE seq = 2; UPDATE audit SET seq = 2 WHERE seq = 4;
                UPDATE audit SET seq = 4 WHERE seq = 9";
    let cases = [
        ("UPDATE audit SET reason = 'idle' WHERE seq > 2", 3, Fault::Changed),
        ("UPDATE audit SET at = at + 1 WHERE seq = 1", 1, Fault::Changed),
        ("UPDATE audit SET detail = '{}' WHERE seq = 4", 4, Fault::Changed),
        ("UPDATE audit SET hash = '' WHERE seq = 2", 2, Fault::Changed),
        ("UPDATE audit_heads SET hash = 'other' WHERE seq = 4", 4, Fault::Changed),
        ("DELETE FROM audit WHERE seq = 2", 2, Fault::Missing),
        ("DELETE FROM audit WHERE seq = 4", 4, Fault::Missing),
        ("DELETE FROM audit WHERE seq > 0", 1, Fault::Missing),
        (swap, 2, Fault::Reordered { found_at: 4 }),
        ("UPDATE audit SET seq = 7 WHERE seq = 1", 1, Fault::Reordered { found_at: 7 }),
        ("UPDATE audit SET seq = -1 WHERE seq = 3", -1, Fault::Added),
        ("UPDATE audit_heads SET seq = 3 WHERE seq = 4", 4, Fault::Added),
        ("DELETE FROM audit_heads WHERE seq = 4", 1, Fault::Added),
    ];
    on_both(async |Db { store, home, raw }| {
        for (changes, seq, fault) in cases {
            let org = store.add_organization(&names(), at(0)).await.unwrap().org;
            write(&store, org, (0..4).map(|second| entry(SessionOpened, second))).await;
            assert_eq!(store.check_audit(org).await.unwrap(), ChainCheck::Intact { rows: 4 });
            for change in changes.split(';') {
                let change = AssertSqlSafe(format!("{change} AND organization_id = '{org}'"));
                query(change).execute(&raw).await.unwrap();
            }
            let check = store.check_audit(org).await.unwrap();
            assert_eq!(check, ChainCheck::Broken { seq, fault }, "{changes}");
        }
        assert_eq!(store.audit_chains().await.unwrap().len(), cases.len() + 1);
        assert_eq!(store.check_audit(home.org).await.unwrap(), ChainCheck::Intact { rows: 0 });
    })
    .await;
}

#[tokio::test]
async fn a_long_chain_checks_out_while_it_grows_and_keeps_its_earlier_heads() {
    on_both(async |Db { store, home: Home { org, .. }, .. }| {
        write(&store, org, (0..1001).map(|second| entry(SessionOpened, second))).await;
        let head = store.audit_hash(org, 1001).await.unwrap().unwrap();
        let growing = async {
            for _ in 0..20 {
                write(&store, org, [entry(SessionClosed, 0)]).await;
            }
        };
        let (check, ()) = tokio::join!(store.check_audit(org), growing);
        assert!(matches!(check, Ok(ChainCheck::Intact { rows: 1001..=1021 })), "{check:?}");
        assert_eq!(store.audit_seq(org, &head).await.unwrap(), Some(1001));
        assert_eq!(store.audit_seq(org, "other").await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn an_export_has_each_row_once_however_many_batches_it_takes() {
    let rig = Rig::new().await;
    let store = rig.store().await;
    let org = store.home().await.unwrap().unwrap().org;
    write(&store, org, (1..=1200).map(|second| entry(SessionOpened, second))).await;
    let export = async |query: &str| {
        let response = rig.owner(Method::GET, &format!("audit/export?{query}")).send().await;
        let response = response.unwrap().error_for_status().unwrap();
        assert_eq!(response.headers()["transfer-encoding"], "chunked");
        response.text().await.unwrap()
    };
    for (query, newest, oldest) in [
        ("", 1200, 1),
        ("from=2027-01-15&to=2027-01-15&kind=", 1200, 1),
        ("from=2027-01-15T10:03:21+02:00", 1200, 201),
        ("to=2027-01-15T08:00:03Z&kind=control.granted,session.opened", 2, 1),
        ("to=2027-01-14", 0, 1),
    ] {
        let seq = |line| serde_json::from_str::<Value>(line).unwrap()["seq"].as_i64().unwrap();
        let lines = export(query).await;
        assert!(lines.lines().map(seq).eq((oldest..=newest).rev()), "{query}");
        let table = export(&format!("format=csv&{query}")).await;
        let seqs = table.lines().skip(1).map(|line| line.split(',').next().unwrap().to_owned());
        assert!(seqs.eq((oldest..=newest).rev().map(|seq| seq.to_string())), "{query}");
    }

    // A row that cannot be read, in the last batch.
    let file = format!("sqlite://{}", rig.data.path().join("deskside.db").display());
    let raw = sqlx::AnyPool::connect(&file).await.unwrap();
    query("UPDATE audit SET kind = 'unknown' WHERE seq = 1").execute(&raw).await.unwrap();
    let whole = async { rig.owner(Method::GET, "audit/export").send().await?.text().await };
    assert!(whole.await.is_err(), "a part passed for the whole");
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_name() {
    let rig = Rig::new().await;
    for (query, cause) in [
        ("kind=control", "control.granted"),
        ("person=Ada", "`person`"),
        ("session=7", "`session`"),
        ("from=yesterday", "`from`"),
        ("to=2027-01-15T08:00", "offset"),
        ("to=9999-12-31", "`to`"),
        ("from=2027-02-01&to=2027-01-01", "later"),
        ("agnet=1", "agent, node"),
        ("kind=session.opened&kind=session.closed", "duplicate"),
    ] {
        for route in ["audit", "audit/export"] {
            let request = rig.owner(Method::GET, &format!("{route}?{query}"));
            let problem = refused(request, ProblemCode::BadRequest).await;
            assert!(problem.detail.contains(cause), "{problem:?}");
        }
    }
    let request = rig.owner(Method::GET, "audit/export?format=xlsx");
    assert!(refused(request, ProblemCode::BadRequest).await.detail.contains("csv"));
    for route in ["audit/export", "audit/people"] {
        let request = rig.bare(Method::GET, route).bearer_auth(&rig.keys.agent_token);
        refused(request, ProblemCode::Forbidden).await;
    }
}
