//! A recording's row from its start to its expiry, on SQLite and then on Postgres.

use deskside_protocol::fleet::NodeChange;
use deskside_protocol::recording::{NotRecorded, RecordingState};
use deskside_protocol::*;
use deskside_signaling::storage::*;
use jiff::SignedDuration;

use crate::storage::{at, first, on_both};

#[tokio::test]
async fn a_recording_grows_from_where_it_stands_ends_once_and_expires_by_its_nodes_setting() {
    on_both(async |db| {
        let (new, store, Home { org, owner, node, .. }) =
            (db.new_session().await, &db.store, db.home);
        let (session, agent, id) = (new.id, new.agent, RecordingId::generate());
        let by = new.user.clone();
        store.open_session(new, 5, at(0)).await.unwrap();
        let run = db.start(None, 0).await.unwrap().id;
        store.bind_run(org, session, run, at(0)).await.unwrap();
        store
            .begin_recording(id, session, Channel::Screen, Default::default(), at(0))
            .await
            .unwrap();
        let advance = async |span, ms| store.advance_recording(id, span, ms, at(10)).await.unwrap();
        assert_eq!(advance((0, 7), 900).await.unwrap().session_bytes, 7);
        assert!(advance((0, 7), 900).await.is_none());
        advance((7, 7), 0).await.unwrap();
        assert_eq!(store.sessions_of_run(org, run).await.unwrap()[0].id, session);
        for agent in [None, Some(db.home.agent)] {
            assert!(store.runs(org, agent, first(5)).await.unwrap().items[0].recorded);
        }

        let silences = (SignedDuration::from_secs(5), SignedDuration::from_secs(50));
        let abandoned =
            async |now| store.abandoned_recordings(silences, at(now)).await.unwrap().len();
        assert_eq!((abandoned(20).await, abandoned(61).await), (0, 1));
        store.close_session(org, session, CloseReason::ClosedByUser, at(11)).await.unwrap();
        assert_eq!((abandoned(15).await, abandoned(20).await), (0, 1));
        let end =
            async || store.end_recording(org, id, Some(NotRecorded::Interrupted), at(20)).await;
        assert_eq!(
            (end().await.unwrap(), end().await.unwrap()),
            (Some(RecordingState::Saved), None)
        );

        for (agent, session) in [(None, None), (Some(agent), None), (Some(agent), Some(session))] {
            for (user, count) in [(owner, 1), (UserId::generate(), 0)] {
                let filter = RecordingFilter { org, reader: (user, Role::Admin), agent, session };
                assert_eq!(store.recordings(filter, first(5)).await.unwrap().items.len(), count);
            }
        }
        assert!(store.watchable_node(org, (owner, Role::Member), node).await.unwrap().is_some());
        assert_eq!(store.recording(org, id).await.unwrap().unwrap().duration_ms, 900);

        store.set_layout(id, Layout::File, at(30)).await.unwrap();
        let change = NodeChange { retention_days: Some(2), ..Default::default() };
        store.change_node(&FleetAct { org, by, at: at(40) }, node, &change).await.unwrap();
        for (second, expired) in [(2 * 86_400, 0), (2 * 86_400 + 1, 1)] {
            assert_eq!(store.expire_recordings(at(second)).await.unwrap(), expired);
            assert_eq!(store.untidy_recordings(at(second)).await.unwrap().len() as u64, expired);
        }
    })
    .await;
}
