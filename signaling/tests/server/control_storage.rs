//! Spans, people and policies, on SQLite and then on Postgres.

use deskside_protocol::ReleaseReason::*;
use deskside_protocol::api::{Person, Policies};
use deskside_protocol::control::Epoch;
use deskside_protocol::*;
use deskside_signaling::storage::*;
use futures_util::future::join_all;

use crate::storage::{Db, at, first, on_both};
use crate::support::names;

async fn claim(store: &Store, Home { org, owner, agent, node }: Home) -> Claim {
    let (id, user) = (SessionId::generate(), Person { id: owner, name: "Owner".into() });
    let (channel, reason) = (Channel::Screen, OpenReason::Watch);
    let new = NewSession { id, org, user: user.clone(), agent, node, channel, reason };
    store.open_session(new, 5, at(0)).await.unwrap();
    Claim { org, node, agent, session: id, person: user, scope: Scope::Node }
}

/// The reasons of the rows after the session's opening, oldest first. A grant has none.
async fn reasons(store: &Store, org: OrgId) -> Vec<String> {
    let rows = store.audit(org, first(50)).await.unwrap().items;
    assert_eq!(
        store.check_audit(org).await.unwrap(),
        ChainCheck::Intact { rows: rows.len() as i64 }
    );
    rows.into_iter().rev().skip(1).map(|row| row.reason.unwrap_or_default()).collect()
}

#[tokio::test]
async fn a_node_has_one_open_span_and_each_span_one_release_row() {
    on_both(async |Db { store, home, .. }| {
        let (claim, Home { org, node, agent, .. }) = (claim(&store, home).await, home);
        let grant = |replaces| store.grant_control(claim.clone(), replaces, at(1));
        let racing = join_all((0..4).map(|_| grant(None))).await;
        assert_eq!(racing.into_iter().flatten().collect::<Vec<_>>(), [Epoch(1)]);
        assert_eq!(grant(Some(Epoch(1))).await.unwrap(), Epoch(2));

        let release = |from, reason| {
            store.release_control(Release {
                org,
                node,
                agent,
                from: Epoch(from),
                reason,
                at: at(9),
            })
        };
        release(3, SessionEnded).await.unwrap();
        join_all([release(2, Idle), release(2, Idle)]).await.into_iter().for_each(Result::unwrap);
        let (code, policy) = (ProblemCode::ControlPolicy, Some(Policy::Owner));
        store.refuse_control(claim.clone(), code, policy, at(10)).await.unwrap();
        assert_eq!(reasons(&store, org).await, ["", "handed-over", "", "idle", "control-policy"]);
    })
    .await;
}

#[tokio::test]
async fn the_scope_says_whether_two_agents_on_a_node_can_each_have_an_open_span() {
    on_both(async |Db { store, home, .. }| {
        let Home { org, node, agent, .. } = home;
        let other = store.add_agent(org, node, "Other", at(0)).await.unwrap();
        let claims =
            [claim(&store, home).await, claim(&store, Home { agent: other, ..home }).await];
        let grant = async |which: usize, scope| {
            store.grant_control(Claim { scope, ..claims[which].clone() }, None, at(1)).await.ok()
        };
        let release = async |agent| {
            let release = Release { org, node, agent, from: Epoch(0), reason: Idle, at: at(2) };
            store.release_control(release).await.unwrap();
        };
        assert_eq!(
            [grant(0, Scope::Node).await, grant(1, Scope::Node).await],
            [Some(Epoch(1)), None]
        );
        release(other).await;
        for (which, epoch) in [(0, Some(2)), (1, Some(3)), (0, None)] {
            assert_eq!(grant(which, Scope::Agent).await, epoch.map(Epoch));
        }
        release(agent).await;
        assert_eq!(
            [grant(1, Scope::Agent).await, grant(0, Scope::Agent).await],
            [None, Some(Epoch(4))]
        );
        assert_eq!(store.release_all_control(SessionEnded, at(3)).await.unwrap(), 2);
    })
    .await;
}

#[tokio::test]
async fn a_session_carries_its_spans_in_order() {
    on_both(async |Db { store, home, .. }| {
        let claim = claim(&store, home).await;
        let first = store.grant_control(claim.clone(), None, at(1)).await.unwrap();
        store.grant_control(claim.clone(), Some(first), at(5)).await.unwrap();
        let span = |from, to: Option<_>, release_reason| api::ControlSpan {
            person: claim.person.clone(),
            started_at: format!("{:.3}", at(from)),
            ended_at: to.map(|to| format!("{:.3}", at(to))),
            release_reason,
        };
        let session = store.session(home.org, claim.session).await.unwrap().unwrap();
        assert_eq!(session.spans, [span(1, Some(5), Some(HandedOver)), span(5, None, None)]);
    })
    .await;
}

#[tokio::test]
async fn spans_that_a_crash_left_open_are_closed_once_and_epochs_go_on() {
    on_both(async |Db { store, home, .. }| {
        let other = store.add_organization(&names(), at(0)).await.unwrap();
        let claims = [claim(&store, home).await, claim(&store, other).await];
        for claim in claims.clone() {
            assert_eq!(store.grant_control(claim, None, at(1)).await.unwrap(), Epoch(1));
        }
        for open in [2, 0] {
            assert_eq!(store.release_all_control(SessionEnded, at(2)).await.unwrap(), open);
        }
        for claim in claims {
            assert_eq!(reasons(&store, claim.org).await, ["", "session-ended"]);
            assert_eq!(store.grant_control(claim, None, at(3)).await.unwrap(), Epoch(2));
        }
    })
    .await;
}

#[tokio::test]
async fn people_and_policies_belong_to_their_organization() {
    on_both(async |Db { store, home, .. }| {
        let other = store.add_organization(&names(), at(0)).await.unwrap().org;
        let change = PeopleChange { org: home.org, by: None, at: at(1) };
        let admin = store.add_person(&change, "Admin", Role::Admin).await.unwrap().unwrap();
        assert_eq!(store.person(other, admin.id).await.unwrap(), None);
        assert_eq!(store.person(home.org, admin.id).await.unwrap().as_ref(), Some(&admin));
        let people = store.people(home.org, first(9)).await.unwrap().items;
        assert_eq!((&people[0], people[1].role, people.len()), (&admin, Role::Owner, 2));

        for (org, watch_policy, control_policy) in [
            (home.org, Some(Policy::Members), None),
            (home.org, None, Some(Policy::Admins)),
            (other, Some(Policy::Owner), Some(Policy::Members)),
        ] {
            let policies = Policies { watch_policy, control_policy };
            store.set_policies(org, home.node, &policies).await.unwrap();
        }
        let node = store.node(home.org, home.node).await.unwrap().unwrap().node;
        assert_eq!((node.watch_policy, node.control_policy), (Policy::Members, Policy::Admins));
    })
    .await;
}
