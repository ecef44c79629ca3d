//! Teaching's timers and races, on SQLite and then on Postgres. The tests say what time it is.

use deskside_arbiter::teach::{Event, Outcome};
use deskside_protocol::api::Person;
use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::conversation::{Author, DecisionState, MessageBody, Subject};
use deskside_protocol::steps::{Capture, Step, TeachOrder};
use deskside_protocol::teach::{CutShort, Demonstration, DemonstrationState::*, Draft};
use deskside_protocol::*;
use deskside_signaling::storage::*;
use futures_util::future::join_all;

use crate::storage::{Db, at, first, on_both};
use crate::support::teach::{JPEG, steps};

const DAY: i64 = 86_400;
const CLAIM_MS: i64 = 60_000;

/// A session whose owner has control.
struct Class {
    store: Store,
    home: Home,
    claim: Claim,
}

impl Class {
    async fn new(Db { store, home, .. }: Db) -> Self {
        let Home { org, owner, agent, node } = home;
        let (id, user) = (SessionId::generate(), Person { id: owner, name: "Owner".into() });
        let (channel, reason) = (Channel::Screen, OpenReason::Watch);
        let new = NewSession { id, org, user: user.clone(), agent, node, channel, reason };
        store.open_session(new, 5, at(0)).await.unwrap();
        let claim = Claim { org, node, agent, session: id, person: user, scope: Scope::Node };
        store.grant_control(claim.clone(), None, at(0)).await.unwrap();
        Self { store, home, claim }
    }

    fn act(&self, second: i64) -> TeachAct {
        TeachAct { org: self.home.org, by: Some(self.claim.person.clone()), at: at(second) }
    }

    fn reader(&self) -> Reader {
        Reader { org: self.home.org, user: self.home.owner, role: Role::Owner }
    }

    fn lesson(&self) -> NewLesson {
        NewLesson { session: self.claim.session, intent: "File it".into() }
    }

    async fn send(&self, epoch: u64, demonstration: Option<DemonstrationId>, rounds: usize) {
        let grant = Grant { agent: self.home.agent, epoch: Epoch(epoch) };
        let round: Vec<Step> = serde_json::from_value(steps("Save")).unwrap();
        let steps = vec![round; rounds].concat();
        let capture = Capture { grant, demonstration, steps, duration_ms: 1000 };
        let (act, thumbnails) = (self.act(0), vec![JPEG.to_vec(); rounds]);
        self.store.keep_capture(&act, self.home.node, &capture, thumbnails).await.unwrap();
    }

    async fn finished(&self) -> DemonstrationId {
        let act = self.act(0);
        let id = self.store.start_demonstration(&act, self.lesson(), Epoch(1)).await.unwrap();
        self.store.advance(&act, id, Event::Order(TeachOrder::Finish)).await.unwrap();
        id
    }

    /// Has three servers run the timers at once, and gives the tries that they claimed.
    async fn tick(&self, second: i64) -> Vec<Attempt> {
        let act = TeachAct { by: None, ..self.act(second) };
        let due = self.store.due_demonstrations(act.at, true).await.unwrap();
        let racing = due.iter().flat_map(|it| [it.1; 3]);
        let ran = join_all(racing.map(|id| self.store.run_timer(&act, id, CLAIM_MS))).await;
        let claimed = |outcome| match outcome {
            Ok((_, attempt)) => attempt,
            Err(TeachError::Missing(_)) => None,
            Err(error) => panic!("{error}"),
        };
        ran.into_iter().filter_map(claimed).collect()
    }

    async fn end(&self, attempt: &Attempt, second: i64, works: bool) {
        let (title, description) = ("File it".into(), "Files it.".into());
        let (instructions, inputs, secrets, origins, model) = Default::default();
        let draft = Draft { title, description, instructions, inputs, secrets, origins, model };
        let draft = works.then_some(draft).ok_or(Outcome::Failed);
        let tried = Tried { draft, cost: Default::default() };
        self.store.end_attempt(&self.act(second), attempt, tried).await.unwrap();
    }

    async fn drafted(&self) -> (DemonstrationId, DecisionId) {
        let id = self.finished().await;
        self.send(1, Some(id), 1).await;
        self.end(&self.tick(0).await[0], 0, true).await;
        (id, self.read(id).await.unwrap().decision_id.unwrap())
    }

    async fn read(&self, id: DemonstrationId) -> Option<Demonstration> {
        let found = self.store.demonstration(self.home.org, id).await.unwrap()?;
        Some(self.store.with_steps(found).await.unwrap())
    }

    async fn said(&self) -> Vec<MessageBody> {
        let page = self.store.conversation(self.reader(), self.home.agent, None, first(2000));
        page.await.unwrap().items.into_iter().map(|message| message.body).collect()
    }
}

#[tokio::test]
async fn each_retry_is_claimed_once_after_its_wait_and_a_dead_servers_claim_lapses() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let id = class.finished().await;
        class.send(1, Some(id), 1).await;
        let mut now = 0;
        for wait in [30, 120, 600] {
            let [attempt] = class.tick(now).await.try_into().unwrap();
            class.end(&attempt, now, false).await;
            now += wait;
            assert!(class.tick(now - 1).await.is_empty());
        }
        let [last] = class.tick(now).await.try_into().unwrap();
        assert!(class.tick(now + 59).await.is_empty() && class.said().await.is_empty());
        assert!(class.tick(now + 60).await.is_empty());
        class.end(&last, now + 61, true).await;
        let shown = class.read(id).await.unwrap();
        assert_eq!((shown.state, shown.draft), (SynthesisFailed, None));
        let run = class.store.run(class.home.org, last.run).await.unwrap().unwrap();
        assert_eq!((run.state, run.cost.is_some()), (RunState::Expired, true));
        assert!(matches!(
            class.said().await[..],
            [MessageBody::DraftFailed { settled: false, .. }]
        ));

        class.tick(now + 59 + 30 * DAY).await;
        assert_eq!(class.store.thumbnail(id, 2).await.unwrap().as_deref(), Some(JPEG));
        class.tick(now + 60 + 30 * DAY).await;
        assert_eq!(
            (class.read(id).await, class.store.thumbnail(id, 2).await.unwrap()),
            (None, None)
        );
        assert!(matches!(class.said().await[..], [MessageBody::DraftFailed { settled: true, .. }]));
    })
    .await;
}

#[tokio::test]
async fn approving_at_once_makes_one_skill_and_a_taken_name_gets_a_number() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let (store, Home { org, agent, .. }, act) = (&class.store, class.home, class.act(1));
        for (name, suffixed) in [("file-it", false), ("file-it-2", true), ("file-it-3", true)] {
            let (_, id) = class.drafted().await;
            let racing = join_all((0..4).map(|_| store.decide(&act, id, true))).await;
            assert_eq!(racing.into_iter().filter_map(|outcome| outcome.unwrap()).count(), 1);
            let (decision, _) = store.decision(org, id).await.unwrap().unwrap();
            let Subject::AdoptSkill { adopted, .. } = decision.subject else {
                panic!("not a draft")
            };
            assert_eq!(adopted.map(|it| (it.name, it.suffixed)), Some((name.into(), suffixed)));
        }
        let skills = store.skills(org, agent, first(9)).await.unwrap().items;
        assert_eq!(skills.len(), 3);
        store.share_skill(&act, skills[0].id, true).await.unwrap();
        store.delete_skill(&act, skills[1].id).await.unwrap();
        assert_eq!(store.skills(org, AgentId::generate(), first(9)).await.unwrap().items.len(), 1);
        class.tick(400 * DAY).await;
        assert_eq!(
            store.demonstrations(class.reader(), None, first(9)).await.unwrap().items.len(),
            2
        );
        assert!(matches!(store.check_audit(org).await.unwrap(), ChainCheck::Intact { .. }));
    })
    .await;
}

#[tokio::test]
async fn an_undecided_draft_expires_in_its_card_and_a_rejected_one_is_kept_30_days() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let store = &class.store;
        let ((waiting, pending), (rejected, id)) = (class.drafted().await, class.drafted().await);
        store.decide(&class.act(0), id, false).await.unwrap();
        class.tick(30 * DAY - 1).await;
        let open = store.decisions(class.reader(), Some(DecisionState::Pending), first(9));
        assert_eq!(open.await.unwrap().items.iter().map(|it| it.id).collect::<Vec<_>>(), [pending]);
        assert_eq!(class.read(rejected).await.unwrap().steps.len(), 3);

        class.tick(30 * DAY).await;
        assert_eq!(class.read(rejected).await, None);
        assert_eq!(class.read(waiting).await.unwrap().state, Expired);
        let MessageBody::Draft { decision } = &class.said().await[1] else { panic!("no card") };
        assert_eq!((decision.state, &decision.decided_by), (DecisionState::Expired, &None));
        let late = store.decide(&class.act(30 * DAY), pending, true).await;
        assert!(matches!(late, Err(TeachError::Decided(DecisionState::Expired))));

        class.tick(60 * DAY).await;
        assert_eq!(store.forget_decisions(at(365 * DAY)).await.unwrap(), 1);
        assert_eq!((class.read(waiting).await, class.said().await.len()), (None, 1));
    })
    .await;
}

#[tokio::test]
async fn lost_steps_are_reported_and_a_crash_strands_no_recording() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let (store, id) = (&class.store, class.finished().await);
        class.tick(90).await;
        assert_eq!(class.read(id).await.unwrap().cut_short, Some(CutShort::Lost));
        assert!(matches!(class.said().await[..], [MessageBody::CutShort { steps: 0, .. }]));

        let id = store.start_demonstration(&class.act(91), class.lesson(), Epoch(1)).await.unwrap();
        assert_eq!(store.stranded_demonstrations().await.unwrap(), []);
        store.release_all_control(ReleaseReason::SessionEnded, at(92)).await.unwrap();
        assert_eq!(store.stranded_demonstrations().await.unwrap(), [(class.home.org, id)]);
    })
    .await;
}

#[tokio::test]
async fn a_sessions_take_overs_are_joined_within_the_limits_until_they_expire() {
    on_both(async |db| {
        sqlx::query("UPDATE nodes SET retention_days = 90").execute(&db.raw).await.unwrap();
        let class = Class::new(db).await;
        let (store, act) = (&class.store, class.act(0));
        store.grant_control(class.claim.clone(), Some(Epoch(1)), at(0)).await.unwrap();
        for epoch in [2, 1, 1] {
            class.send(epoch, None, 40).await;
        }
        assert_eq!(store.steps_of_session(class.claim.session).await.unwrap(), 240);
        assert_eq!(store.expire_captures(at(90 * DAY - 1)).await.unwrap(), 0);
        let id = store.demonstrate_again(&act, class.lesson()).await.unwrap().id;
        assert_eq!(store.expire_captures(at(90 * DAY)).await.unwrap(), 2);
        assert_eq!(store.steps_of_session(class.claim.session).await.unwrap(), 0);
        let Demonstration { steps, state, cut_short, .. } = class.read(id).await.unwrap();
        assert_eq!((steps.len(), state, cut_short), (200, Captured, Some(CutShort::Limit)));
        assert_eq!((steps[119].at_ms, steps[120].at_ms), (5, 1005));
        assert_eq!(steps.iter().filter(|step| step.thumbnail).count(), 60);
        assert_eq!(store.thumbnail(id, 179).await.unwrap().as_deref(), Some(JPEG));
        assert!(store.demonstrate_again(&act, class.lesson()).await.is_err());
        assert_eq!(
            store.demonstrations(class.reader(), None, first(9)).await.unwrap().items.len(),
            1
        );
    })
    .await;
}

#[tokio::test]
async fn a_conversation_is_bounded_in_rate_and_in_length() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let (store, Home { org, agent, owner, .. }) = (&class.store, class.home);
        let words = |n: i64| MessageBody::Text { text: n.to_string() };
        let say = async |n, second| {
            let (person, author) = (class.claim.person.clone(), Author::Person);
            store.say(&class.act(second), Said { agent, person, author, body: words(n) }).await
        };
        for n in 0..1020 {
            say(n, n).await.unwrap();
        }
        assert!(matches!(say(0, 1019).await, Err(TeachError::TooManyMessages)));
        let said = class.said().await;
        assert_eq!((said.len(), &said[0], &said[999]), (1000, &words(1019), &words(20)));

        let mut page = store.inbox(org, agent, None, first(2)).await.unwrap().items;
        store.mark_read(&mut page, at(2000)).await.unwrap();
        let again = store.inbox(org, agent, None, first(3)).await.unwrap().items;
        assert!(again[..2] == page && again[1].read_at.is_some() && again[2].read_at.is_none());
        assert_eq!(store.last_writer(agent).await.unwrap(), Some(owner));
    })
    .await;
}

#[tokio::test]
async fn an_organizations_demonstrations_are_bounded_and_discarding_makes_room() {
    on_both(async |db| {
        let class = Class::new(db).await;
        let (store, act) = (&class.store, class.act(0));
        let mut ids = Vec::new();
        for _ in 0..MAX_DEMONSTRATIONS {
            ids.push(class.finished().await);
        }
        let refused = store.start_demonstration(&act, class.lesson(), Epoch(1)).await;
        assert!(matches!(refused, Err(TeachError::TooManyDemonstrations)));
        for &id in &ids {
            store.advance(&act, id, Event::Order(TeachOrder::Discard)).await.unwrap();
        }
        class.finished().await;
        assert!(class.read(ids[0]).await.is_none() && class.read(ids[1]).await.is_some());
        for (agent, count) in [(class.home.agent, 500), (AgentId::generate(), 0)] {
            let page = store.demonstrations(class.reader(), Some(agent), first(1000)).await;
            assert_eq!(page.unwrap().items.len(), count);
        }
    })
    .await;
}
