//! The journal's chain, retention and bounds, and arming's timers, on SQLite and then on Postgres.

use deskside_protocol::api::Person;
use deskside_protocol::conversation::{DecisionState, Subject};
use deskside_protocol::journal::{Moment, ReplayState, Script};
use deskside_protocol::tools::Destructive::{Delete, Send};
use deskside_protocol::tools::call::Act;
use deskside_protocol::vault::{LoginField, SavedLogin};
use deskside_protocol::*;
use deskside_signaling::storage::*;
use deskside_signaling::{Blobs, FrameFault, JournalCheck, check_journal, tidy_journal};
use futures_util::future::join_all;
use sha2::{Digest, Sha256};

use crate::storage::{Db, at, first, on_both};

const DAY: i64 = 86_400;
const BOUNDS: JournalBounds = JournalBounds { rows: 6, framed: 4 };

async fn act(db: &Db, blobs: &Blobs, second: i64, lost: u32) -> Framed {
    let Home { org, agent, node, .. } = db.home;
    let (act, tool) =
        (Act { summary: format!("Click {second}"), ..Act::default() }, "browser_click");
    let deed = Deed {
        org,
        agent,
        node,
        at: at(second),
        replay: None,
        tool,
        intent: None,
        act,
        code: None,
    };
    let hash = Sha256::digest("frame").iter().map(|byte| format!("{byte:02x}")).collect();
    let frames = Framed { agent, id: uuid::Uuid::now_v7(), before: None, after: Some(hash) };
    blobs.put(&frames.key(Moment::After), "frame".into()).await.unwrap();
    db.store.append_journal(&deed, &frames, lost, BOUNDS).await.unwrap();
    frames
}

fn by_owner(Home { org, owner, agent, .. }: &Home, second: i64) -> AgentAct {
    let by = Person { id: *owner, name: "Owner".into() };
    AgentAct { org: *org, agent: *agent, by, at: at(second) }
}

fn owner(home: &Home) -> Reader {
    Reader { org: home.org, user: home.owner, role: Role::Owner }
}

#[tokio::test]
async fn a_journal_verifies_within_its_bounds_and_after_its_frames_expire() {
    on_both(async |db| {
        let folder = tempfile::tempdir().unwrap();
        let (blobs, agent) = (Blobs::on_disk(folder.path()).unwrap(), db.home.agent);
        let check = async |second| {
            check_journal(&db.store, &blobs, agent, at(second), BOUNDS).await.unwrap()
        };
        let tidy = async |second| {
            tidy_journal(&db.store, &blobs, at(second)).await.unwrap();
            blobs.list("journal").await.unwrap().len()
        };
        let sql = async |sql: &'static str| sqlx::query(sql).execute(&db.raw).await.unwrap();
        join_all((0..6).map(|second| act(&db, &blobs, second, 0))).await;
        assert_eq!(tidy(10).await, 4);
        act(&db, &blobs, 6, 0).await;
        let key = act(&db, &blobs, 7, 0).await.key(Moment::After);
        assert_eq!(tidy(10).await, 4);
        let kept = db.store.journal_of_agent(owner(&db.home), agent, first(9)).await.unwrap().items;
        let kept: Vec<_> = kept.iter().map(|row| (row.seq, row.frames_expired)).collect();
        assert_eq!(kept, [(8, false), (7, false), (6, false), (5, false), (4, true), (3, true)]);
        assert!(matches!(check(10).await, JournalCheck::Intact { rows: 8, frames: 4, .. }));

        // Calling a frame expired does not hide that it was taken.
        blobs.delete(vec![key.clone()]).await.unwrap();
        sql("UPDATE journal SET frames = 'gone' WHERE seq = 8").await;
        let (moment, fault) = (Moment::After, FrameFault::Missing);
        assert_eq!(check(10).await, JournalCheck::Frame { seq: 8, moment, fault, key });

        assert_eq!((tidy(14 * DAY - 1).await, tidy(14 * DAY + 10).await), (3, 0));
        assert!(matches!(check(15 * DAY).await, JournalCheck::Intact { rows: 8, frames: 0, .. }));

        // Nor does calling a row dropped.
        sql("UPDATE journal_heads SET base_seq = 3, base_hash = (SELECT hash FROM journal WHERE seq = 3)")
            .await;
        sql("DELETE FROM journal WHERE seq = 3").await;
        assert_eq!(check(15 * DAY).await, JournalCheck::Row { seq: 3, fault: Fault::Missing });
    })
    .await;
}

#[tokio::test]
async fn an_action_belongs_to_the_run_that_was_in_flight_when_it_was_called_for() {
    on_both(async |db| {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs::on_disk(folder.path()).unwrap();
        let (store, Home { org, agent, node, .. }) = (&db.store, db.home);
        let run = db.start(None, 10).await.unwrap().id;
        store.update_run(org, run, RunState::Succeeded, at(20)).await.unwrap();
        let script = Script {
            id: ScriptId::generate(),
            agent_id: agent,
            name: "File it".into(),
            run_id: run,
            created_at: String::new(),
            step_count: 1,
            steps: Vec::new(),
        };
        let (by, replay) = (by_owner(&db.home, 0), db.start(None, 11).await.unwrap().id);
        assert_eq!(store.add_script(&by, node, &script).await.unwrap(), Ok(()));
        assert_eq!(store.add_script(&by, node, &script).await.unwrap(), Err(Unsaved::NameTaken));
        assert_eq!(store.scripts(owner(&db.home), agent, first(9)).await.unwrap().items.len(), 1);
        store.begin_replay(&by, node, &script, replay).await.unwrap();
        for second in [9, 10, 19] {
            act(&db, &blobs, second, 0).await;
        }
        assert!(!store.run_has_gaps(agent, run).await.unwrap());
        act(&db, &blobs, 21, 1).await;
        assert!(store.run_has_gaps(agent, run).await.unwrap());
        let rows = store.journal_of_run(owner(&db.home), run, first(9)).await.unwrap().items;
        assert_eq!(rows.iter().map(|row| row.seq).collect::<Vec<_>>(), [2, 3]);
        assert_eq!(store.done_in_run(run).await.unwrap().len(), 2);
        let member = Reader { org, user: UserId::generate(), role: Role::Member };
        assert!(store.journal_of_run(member, run, first(9)).await.unwrap().items.is_empty());

        store.note_replay(replay, 0, None).await.unwrap();
        store.update_run(org, replay, RunState::Succeeded, at(30)).await.unwrap();
        assert_eq!(store.replay(org, replay).await.unwrap().unwrap().0.state, ReplayState::Stopped);
    })
    .await;
}

#[tokio::test]
async fn an_arming_is_asked_for_once_and_ends_on_time() {
    on_both(async |Db { store, home, .. }| {
        let Home { org, agent, node, .. } = home;
        let (action, url, intent, armed_until) = Default::default();
        let subject = Subject::Arm {
            class: Delete,
            action,
            url,
            intent,
            seconds: 300,
            armed_until,
            revoked: false,
        };
        let key = (agent, node, Delete);
        let ask = async |second| store.ask_to_arm(org, key, &subject, at(second)).await.unwrap();
        let armed = async |second| store.armed(agent, node, at(second)).await.unwrap();
        let pending = async |reader| {
            let list = store.decisions(reader, Some(DecisionState::Pending), first(9)).await;
            list.unwrap().items.iter().map(|it| it.id).collect::<Vec<_>>()
        };
        let rule = async |id, ruling, second| {
            store.rule_on_arming(&by_owner(&home, second), id, ruling).await.unwrap()
        };

        assert_eq!(join_all([0; 4].map(&ask)).await, [Asked::Pending; 4]);
        let [id] = pending(owner(&home)).await[..] else { panic!("not one decision") };
        let member = Reader { org, user: UserId::generate(), role: Role::Member };
        assert!(pending(member).await.is_empty() && armed(1).await.is_empty());
        rule(id, Ruling::Approve, 10).await.unwrap();
        rule(id, Ruling::Approve, 200).await.unwrap();
        assert_eq!((armed(309).await, armed(310).await), (vec![Delete], vec![]));
        assert_eq!(store.armings(org, agent, node, at(309)).await.unwrap().len(), 1);
        assert!(store.armed(agent, NodeId::generate(), at(20)).await.unwrap().is_empty());
        assert_eq!((ask(309).await, ask(310).await), (Asked::Armed, Asked::Pending));

        let id = pending(owner(&home)).await[0];
        rule(id, Ruling::Reject, 400).await.unwrap();
        assert!(rule(id, Ruling::Approve, 401).await.is_err());
        assert_eq!((ask(699).await, ask(700).await), (Asked::Declined, Asked::Pending));

        let (id, expired) = (pending(owner(&home)).await[0], ArmingRefusal(DecisionState::Expired));
        assert_eq!(rule(id, Ruling::Approve, 4300).await, Err(expired));
        store.expire_armings(at(4300)).await.unwrap();
        assert!(pending(owner(&home)).await.is_empty());

        let id = store.arm(&by_owner(&home, 5000), (agent, node, Send), &subject).await.unwrap();
        assert_eq!(armed(5001).await, [Send]);
        rule(id, Ruling::Revoke, 5002).await.unwrap();
        rule(id, Ruling::Approve, 5003).await.unwrap();
        assert!(armed(5004).await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_login_has_a_name_of_its_own_and_does_not_come_back_once_deleted() {
    on_both(async |Db { store, home, .. }| {
        let new = || {
            let login = SavedLogin {
                id: LoginId::generate(),
                agent_id: home.agent,
                name: "Portal".into(),
                origin: "https://portal.example".into(),
                fields: vec![LoginField::Password],
                updated_at: String::new(),
                used_at: None,
            };
            SealedLogin { login, sealed: "sealed".into() }
        };
        let (by, one) = (by_owner(&home, 0), new());
        assert_eq!(store.put_login(&by, &one, true).await.unwrap(), Ok(()));
        assert_eq!(store.put_login(&by, &new(), true).await.unwrap(), Err(Unsaved::NameTaken));
        assert_eq!(store.put_login(&by, &one, false).await.unwrap(), Ok(()));
        store.login_used(one.login.id, at(1)).await.unwrap();
        assert!(store.logins(home.agent, first(9)).await.unwrap().items[0].used_at.is_some());
        assert!(store.login_named(home.agent, "Por\0tal").await.unwrap().is_none());
        store.delete_login(&by, &one.login).await.unwrap();
        assert_eq!(store.put_login(&by, &one, false).await.unwrap(), Err(Unsaved::Gone));
    })
    .await;
}
