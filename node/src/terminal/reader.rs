//! Follows the output of the terminal that people use, without being one of its viewers.

use deskside_protocol::AgentId;
use tokio::sync::{mpsc, oneshot};

use super::Terminals;
use super::model::Change;
use super::task::Order;

pub struct Reader {
    terminals: Terminals,
    agent: AgentId,
    /// The task that was last read, which this must not keep alive, and how far.
    place: Option<(mpsc::WeakSender<Order>, u64)>,
}

impl Reader {
    pub fn new(terminals: Terminals, agent: AgentId) -> Self {
        Self { terminals, agent, place: None }
    }

    /// The changes since the last read. At first, or when too far behind, they draw the screen.
    pub async fn read(&mut self) -> Vec<Change> {
        let Some(task) = self.terminals.followed(self.agent) else {
            return Vec::new();
        };
        let is_same =
            |last: &mpsc::WeakSender<_>| last.upgrade().is_some_and(|it| it.same_channel(&task));
        let since = self.place.as_ref().filter(|(last, _)| is_same(last)).map(|(_, at)| *at);
        let (to, answer) = oneshot::channel();
        let _ = task.try_send(Order::Read { since, to });
        let Ok((changes, position)) = answer.await else { return Vec::new() };
        self.place = Some((task.downgrade(), position));
        changes
    }
}
