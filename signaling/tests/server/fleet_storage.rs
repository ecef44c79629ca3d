//! Enrolment, changes to nodes and the stop switch, on SQLite and then on Postgres.

use deskside_protocol::api::Person;
use deskside_protocol::fleet::{Capabilities, NodeChange, NodeState};
use deskside_signaling::storage::*;
use futures_util::future::try_join_all;

use crate::storage::{Db, at, first, on_both};

fn act(home: Home, second: i64) -> FleetAct {
    FleetAct { org: home.org, by: Person { id: home.owner, name: "Owner".into() }, at: at(second) }
}

#[tokio::test]
async fn a_code_makes_one_node_within_its_hour_and_a_second_code_replaces_its_credential() {
    on_both(async |Db { store, home, .. }| {
        let issue = async |code, node| {
            store.add_enrolment(&act(home, 0), code, None, node).await.unwrap().unwrap();
            store.issued_code(code).await.unwrap().unwrap()
        };
        let ([old, new], code) = (["old", "new"].map(TokenHash::of), issue("A", None).await);
        let (in_time, late) = (act(home, 3599), act(home, 3600));
        assert!(store.issued_code("B").await.unwrap().is_none());
        assert_eq!(store.redeem_code(&late, &code, "x", &old).await.unwrap(), Redeemed::Expired);

        let racing = (0..4).map(|_| store.redeem_code(&in_time, &code, "box", &old));
        let mut outcomes = try_join_all(racing).await.unwrap();
        outcomes.retain(|outcome| *outcome != Redeemed::AlreadyUsed);
        let [Redeemed::Node(node)] = outcomes[..] else { panic!("{outcomes:?}") };
        assert_eq!(store.enrolment(home.org, code.id).await.unwrap().unwrap().node_id, Some(node));
        assert!(!store.is_built_in(node).await.unwrap());

        let again = issue("B", Some(node)).await;
        assert_eq!(store.enrolment(home.org, again.id).await.unwrap().unwrap().node_id, None);
        let redeemed = store.redeem_code(&in_time, &again, "other", &new).await.unwrap();
        assert_eq!(redeemed, Redeemed::Node(node));
        assert_eq!(store.node(home.org, node).await.unwrap().unwrap().node.name, "box");
        assert!(store.token(&old, at(0)).await.unwrap().is_none());
        assert_eq!(store.token(&new, at(0)).await.unwrap().unwrap().2, Bearer::Node(node));

        issue("C", Some(node)).await;
        store.revoke_node(&late, node).await.unwrap();
        assert!(store.token(&new, at(0)).await.unwrap().is_none());
        assert!(store.issued_code("C").await.unwrap().is_none());
        assert!(!store.node(home.org, node).await.unwrap().unwrap().node.enrolled);
    })
    .await;
}

#[tokio::test]
async fn changes_to_a_node_and_the_stop_switch_are_kept_and_audited() {
    on_both(async |Db { store, home, .. }| {
        let (org, now) = (home.org, act(home, 1));
        let can = Capabilities::assumed(true, "Debian".into(), "1".into());
        store.node_reported(home.node, &can).await.unwrap();
        let pause = NodeChange { state: Some(NodeState::Paused), ..Default::default() };
        store.change_node(&now, home.node, &pause).await.unwrap();
        let node = store.all_nodes(org).await.unwrap().remove(0);
        assert_eq!((node.state, node.capabilities), (NodeState::Paused, Some(can)));

        store.stop_fleet(&now, "first").await.unwrap();
        store.stop_fleet(&act(home, 9), "second").await.unwrap();
        let stop = store.fleet_stop(org).await.unwrap().unwrap();
        assert_eq!((&*stop.reason, &*stop.since), ("second", "2027-01-15T08:00:01.000Z"));
        for _ in 0..2 {
            store.resume_fleet(&now).await.unwrap();
        }
        assert_eq!(store.fleet_stop(org).await.unwrap(), None);

        store.remove_node(&now, home.node).await.unwrap();
        assert_eq!(store.all_nodes(org).await.unwrap(), []);
        assert_eq!(store.agent(org, home.agent).await.unwrap().unwrap().node_id, None);
        let rows = store.audit(org, first(9)).await.unwrap().items;
        let kinds: Vec<_> = rows.iter().rev().map(|row| row.kind.as_str()).collect();
        assert_eq!(
            kinds,
            ["node.changed", "fleet.stopped", "fleet.stopped", "fleet.resumed", "node.removed"]
        );
    })
    .await;
}
