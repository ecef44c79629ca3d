use deskside_protocol::CloseReason::*;
use deskside_protocol::Scope;

use super::*;

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A linked node on a virtual clock, with one agent.
pub(super) struct Desk {
    pub sessions: Sessions,
    pub now: Instant,
    pub effects: Vec<Effect>,
    boot: BootId,
    agent: AgentId,
    /// What new sessions and viewers are on.
    channel: Channel,
}

impl Desk {
    pub fn with(limits: Limits) -> Self {
        let mut desk = Self {
            sessions: Sessions::new(limits),
            now: Instant::now(),
            effects: Vec::new(),
            boot: BootId::generate(),
            agent: AgentId::generate(),
            channel: Channel::Screen,
        };
        desk.link();
        desk
    }

    fn new() -> Self {
        Self::with(Limits::default())
    }

    pub fn send(&mut self, event: Event) -> Result<(), Refusal> {
        self.effects.extend(self.sessions.handle(event, self.now)?);
        Ok(())
    }

    /// Moves the clock, stopping at each deadline on the way.
    pub fn advance(&mut self, by: Duration) {
        let until = self.now + by;
        while let Some(due) = self.sessions.deadline().filter(|due| *due <= until) {
            self.now = self.now.max(due);
            self.send(Event::Timeout).unwrap();
            assert_ne!(self.sessions.deadline(), Some(due), "a deadline came to nothing");
        }
        self.now = until;
    }

    pub fn link(&mut self) {
        self.send(Event::LinkUp { boot: self.boot }).unwrap();
    }

    pub fn restart(&mut self) {
        self.boot = BootId::generate();
        self.link();
    }

    fn open(&mut self, run: Option<RunId>) -> Result<SessionId, Refusal> {
        let (session, user) = (SessionId::generate(), UserId::generate());
        self.send(Event::Open { session, user, agent: self.agent, run, channel: self.channel })
            .map(|()| session)
    }

    fn claimed(&mut self) -> SessionId {
        let session = self.open(None).unwrap();
        self.send(Event::Claimed { agent: self.agent }).unwrap();
        session
    }

    fn attach(&mut self, session: SessionId) -> Result<ViewerId, Refusal> {
        let viewer = ViewerId::generate();
        self.send(Event::Attach { session, viewer, channel: self.channel }).map(|()| viewer)
    }

    fn live(&mut self) -> (SessionId, ViewerId) {
        let session = self.claimed();
        let viewer = self.attach(session).unwrap();
        self.send(Event::Media { session, viewer, connected: true }).unwrap();
        self.frames();
        (session, viewer)
    }

    fn frames(&mut self) {
        self.send(Event::Frames { agent: self.agent }).unwrap();
    }

    fn run(&mut self, run: Option<RunId>) {
        self.send(Event::RunChanged { agent: self.agent, run }).unwrap();
    }

    fn ended(&self, id: SessionId) -> Option<CloseReason> {
        self.effects.iter().find_map(|effect| match *effect {
            Effect::End { session, reason } if session == id => Some(reason),
            _ => None,
        })
    }

    #[track_caller]
    fn ends_after(&mut self, session: SessionId, wait: Duration, reason: CloseReason) {
        self.advance(wait - Duration::from_millis(1));
        assert_eq!(self.ended(session), None);
        self.advance(Duration::from_millis(1));
        assert_eq!(self.ended(session), Some(reason));
    }

    fn bindings(&self) -> Vec<RunId> {
        let bound = |effect: &Effect| match *effect {
            Effect::Bind { run, .. } => Some(run),
            _ => None,
        };
        self.effects.iter().filter_map(bound).collect()
    }
}

#[test]
fn a_session_is_connecting_until_its_first_frame() {
    let mut desk = Desk::new();
    let session = desk.claimed();
    assert_eq!(desk.sessions.state(session), SessionState::Connecting);
    desk.advance(secs(1));
    desk.frames();
    assert_eq!(desk.sessions.state(session), SessionState::Live);
    assert_eq!(desk.effects.last(), Some(&Effect::Live { session, waited: secs(1) }));
}

#[test]
fn an_unclaimed_session_is_abandoned_after_40_seconds_and_leaves_no_job() {
    let mut desk = Desk::new();
    let session = desk.open(None).unwrap();
    desk.attach(session).unwrap();
    desk.ends_after(session, secs(40), Abandoned);
    assert_eq!(desk.effects.last(), Some(&Effect::Unwatch { agent: desk.agent }));
    assert_eq!(desk.sessions.deadline(), None);
}

#[test]
fn a_session_that_nobody_attaches_to_ends_after_30_minutes() {
    let mut desk = Desk::new();
    let session = desk.claimed();
    desk.ends_after(session, secs(30 * 60), NoViewer);
}

#[test]
fn a_session_ends_15_seconds_after_its_last_viewer_unless_one_returns() {
    let mut desk = Desk::new();
    let (session, viewer) = desk.live();
    desk.send(Event::Detach { session, viewer }).unwrap();
    desk.advance(secs(14));
    let viewer = desk.attach(session).unwrap();
    desk.advance(secs(100));
    desk.send(Event::Detach { session, viewer }).unwrap();
    desk.ends_after(session, secs(15), NoViewer);
}

#[test]
fn a_watched_session_ends_after_four_hours() {
    let mut desk = Desk::new();
    let (session, _) = desk.live();
    for _ in 1..4 * 120 {
        desk.advance(secs(30));
        desk.frames();
    }
    desk.ends_after(session, secs(30), SessionCeiling);
}

#[test]
fn a_session_stalls_45_seconds_after_its_last_frame() {
    let mut desk = Desk::new();
    let (session, _) = desk.live();
    desk.advance(secs(44));
    desk.frames();
    desk.ends_after(session, secs(45), Stalled);
}

#[test]
fn time_without_a_media_connection_is_no_stall() {
    let mut desk = Desk::new();
    let (session, viewer) = desk.live();
    desk.send(Event::Media { session, viewer, connected: false }).unwrap();
    desk.advance(secs(600));
    desk.send(Event::Media { session, viewer, connected: true }).unwrap();
    desk.ends_after(session, secs(45), Stalled);
}

#[test]
fn a_session_outlives_a_short_loss_of_the_link_but_not_a_long_one() {
    let mut desk = Desk::new();
    let (session, _) = desk.live();
    desk.send(Event::LinkDown).unwrap();
    assert_eq!(desk.open(None), Err(Refusal::NodeOffline));
    desk.advance(secs(29));
    desk.link();
    assert_eq!(desk.effects.last(), Some(&Effect::Watch { agent: desk.agent }));
    desk.frames();
    desk.send(Event::LinkDown).unwrap();
    desk.ends_after(session, secs(30), NodeUnavailable);
}

#[test]
fn a_restart_of_the_node_ends_its_sessions() {
    let mut desk = Desk::new();
    let (session, _) = desk.live();
    desk.restart();
    assert_eq!(desk.ended(session), Some(NodeRestarted));
    assert_eq!(desk.attach(session), Err(Refusal::NoSession));
}

#[test]
fn a_node_takes_two_sessions_and_a_session_eight_viewers() {
    let mut desk = Desk::new();
    let [first, _] = [desk.claimed(), desk.claimed()];
    assert_eq!(desk.open(None), Err(Refusal::NodeFull));
    assert_eq!((0..9).filter(|_| desk.attach(first).is_ok()).count(), 8);
    assert_eq!(desk.effects[1..], [Effect::Watch { agent: desk.agent }], "they share one screen");
}

#[test]
fn a_session_binds_to_the_run_at_its_first_frame_and_records_later_ones() {
    let mut desk = Desk::new();
    let [before, first, later] = [(); 3].map(|()| RunId::generate());
    desk.open(Some(before)).unwrap();
    desk.run(Some(first));
    assert_eq!(desk.bindings(), []);
    desk.frames();
    for run in [Some(first), None, Some(later)] {
        desk.run(run);
    }
    assert_eq!(desk.bindings(), [first, later]);
}

#[test]
fn a_session_may_refresh_30_times_a_minute() {
    let mut desk = Desk::new();
    let session = desk.claimed();
    let refresh = Event::Refresh { session };
    assert_eq!((0..31).filter(|_| desk.send(refresh).is_ok()).count(), 30);
    desk.advance(secs(60));
    assert_eq!(desk.send(refresh), Ok(()));
}

#[test]
fn a_session_that_has_control_outlives_its_last_viewer_until_control_ends() {
    let mut desk = Desk::new();
    let (session, viewer) = desk.live();
    desk.sessions.set_controlled([session]);
    desk.send(Event::Detach { session, viewer }).unwrap();
    desk.advance(secs(30));
    assert_eq!(desk.ended(session), None);
    desk.sessions.set_controlled([]);
    desk.advance(Duration::ZERO);
    assert_eq!(desk.ended(session), Some(NoViewer));
}

#[test]
fn in_the_scope_of_an_agent_each_agent_takes_two_sessions() {
    let mut desk = Desk::with(Limits { scope: Scope::Agent, ..Limits::default() });
    for _ in 0..5 {
        desk.agent = AgentId::generate();
        assert_eq!((0..3).filter(|_| desk.open(None).is_ok()).count(), 2);
    }
}

#[test]
fn a_terminal_is_live_without_frames_and_only_the_screen_can_stall() {
    let mut desk = Desk { channel: Channel::Terminal, ..Desk::new() };
    let (session, agent) = (desk.claimed(), desk.agent);
    let asked = |screen, terminal| Effect::Channels { agent, screen, terminal };
    let live = Effect::Live { session, waited: secs(0) };
    assert_eq!(desk.effects, [asked(false, true), Effect::Watch { agent }, live]);
    let viewer = desk.attach(session).unwrap();
    desk.send(Event::Media { session, viewer, connected: true }).unwrap();
    desk.advance(secs(600));
    desk.send(Event::Switch { session, viewer, channel: Channel::Screen }).unwrap();
    desk.attach(session).unwrap();
    assert_eq!(desk.effects[3..], [asked(true, false), asked(true, true)]);
    desk.ends_after(session, secs(45), Stalled);
}
