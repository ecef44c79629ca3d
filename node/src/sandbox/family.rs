//! A command's processes: its session, whatever descends from that, and whatever carries its mark.
//!
//! Under bubblewrap every orphan stays a descendant. Elsewhere the mark, a variable in the
//! environment, finds one that has left the session. With no `/proc` there is only the group.

use std::collections::HashSet;
use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// After this a freeze signals without waiting, so that nothing can hold up a take-over.
const STOP_WITHIN: Duration = Duration::from_millis(500);
/// Each round finds the children that were born during the last.
const MAX_ROUNDS: usize = 32;

#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt,
    HangUp,
    Terminate,
    Kill,
    Stop,
    Continue,
}

pub struct Family {
    /// A command's leads a session.
    root: i32,
    /// In clock ticks since boot.
    born: u64,
    mark: Option<String>,
    /// By a freeze, parents first. A job that was stopped before stays so.
    stopped: Mutex<Vec<i32>>,
}

#[derive(Debug, Default, PartialEq)]
struct Process {
    id: i32,
    is_wrapper: bool,
    state: char,
    parent: i32,
    session: i32,
    born: u64,
}

impl Family {
    pub const MARK: &str = "AGENT_COMMAND_ID";

    /// `root` was started with `mark` as the value of [`Self::MARK`].
    pub fn new(root: u32, mark: &str) -> Self {
        Self { mark: Some(format!("{}={mark}\0", Self::MARK)), ..Self::unmarked(root) }
    }

    /// A process, and whatever descends from it.
    pub fn unmarked(root: u32) -> Self {
        let born = Process::read(root as i32).map_or(0, |it| it.born);
        Self { root: root as i32, born, mark: None, stopped: Mutex::default() }
    }

    /// If they hold more than `limit` bytes together, kills one process and says what they held.
    pub fn kill_largest_over(families: &[Arc<Self>], limit: u64) -> Option<u64> {
        let members = families.iter().flat_map(|family| family.members());
        let sizes: Vec<_> = members.filter_map(|it| Some((it.memory()?, it.id))).collect();
        let used = Some(sizes.iter().map(|(bytes, _)| bytes).sum()).filter(|used| *used > limit)?;
        send(sizes.into_iter().max()?.1, Signal::Kill);
        Some(used)
    }

    /// Spares the sandbox, whose end would leave the rest no time to clean up.
    pub fn ask(&self, signal: Signal) {
        self.members().iter().filter(|it| !it.is_wrapper).for_each(|it| send(it.id, signal));
    }

    pub fn kill(&self) {
        self.sweep(|process, _| send(process.id, Signal::Kill));
    }

    pub fn freeze(&self) {
        let (mut stopped, began) = (self.stopped(), Instant::now());
        // A shell that saw its job stop would take the terminal away from it, so parents go first.
        let settle = |id| {
            let runs = || Process::read(id).is_some_and(|it| matches!(it.state, 'R' | 'S'));
            while began.elapsed() < STOP_WITHIN && runs() {
                std::thread::sleep(Duration::from_micros(200));
            }
        };
        self.sweep(|process, is_first_round| {
            if process.state != 'T' || !is_first_round {
                send(process.id, Signal::Stop);
                stopped.push(process.id);
                settle(process.id);
            }
        });
    }

    /// Whether the freeze that holds stopped this process.
    #[cfg(target_os = "linux")]
    pub fn has_frozen(&self, id: u32) -> bool {
        self.stopped().contains(&(id as i32))
    }

    #[cfg(target_os = "linux")]
    pub fn kill_frozen(&self, id: u32) {
        self.stopped().extract_if(.., |it| *it == id as i32).for_each(|id| send(id, Signal::Kill));
    }

    pub fn thaw(&self) {
        self.stopped().drain(..).rev().for_each(|id| send(id, Signal::Continue));
    }

    /// Visits each member once, until no new one turns up.
    fn sweep(&self, mut visit: impl FnMut(&Process, bool)) {
        let mut seen = HashSet::new();
        for round in 0..MAX_ROUNDS {
            let before = seen.len();
            self.members()
                .iter()
                .filter(|it| seen.insert(it.id))
                .for_each(|it| visit(it, round == 0));
            if seen.len() == before {
                return;
            }
        }
    }

    /// Parents come before their children.
    fn members(&self) -> Vec<Process> {
        let Some(entries) = fs::read_dir("/proc").ok().filter(|_| cfg!(target_os = "linux")) else {
            return vec![Process { id: -self.root, ..Process::default() }];
        };
        let mut others: Vec<_> = entries
            .filter_map(|entry| Process::read(entry.ok()?.file_name().to_str()?.parse().ok()?))
            .filter(|it| it.born >= self.born)
            .collect();
        let own: HashSet<_> = (others.iter())
            .filter(|it| {
                let is_root = (it.id, it.born) == (self.root, self.born);
                is_root || it.session == self.root || self.has_marked(it.id)
            })
            .map(|it| it.id)
            .collect();
        let (mut members, mut parents) = (Vec::new(), HashSet::new());
        // A generation at a time. One whose parent is a stranger starts a line of its own.
        loop {
            let waiting: HashSet<_> = others.iter().map(|it| it.id).collect();
            let is_next = |it: &mut Process| !waiting.contains(&it.parent);
            let generation: Vec<_> = others.extract_if(.., is_next).collect();
            if generation.is_empty() {
                return members;
            }
            for process in generation {
                if own.contains(&process.id) || parents.contains(&process.parent) {
                    parents.insert(process.id);
                    members.push(process);
                }
            }
        }
    }

    fn has_marked(&self, id: i32) -> bool {
        let Some(mark) = &self.mark else { return false };
        let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        memchr::memmem::find(&environment, mark.as_bytes()).is_some()
    }

    fn stopped(&self) -> MutexGuard<'_, Vec<i32>> {
        self.stopped.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Process {
    fn read(id: i32) -> Option<Self> {
        Self::parse(id, &String::from_utf8_lossy(&fs::read(format!("/proc/{id}/stat")).ok()?))
    }

    /// What no file backs, in bytes. Programs and libraries are shared with every other agent.
    fn memory(&self) -> Option<u64> {
        let status = fs::read(format!("/proc/{}/status", self.id)).ok()?;
        let kib = |line: &str| {
            let (name, value) = line.split_once(':')?;
            let counts = ["RssAnon", "RssShmem", "VmSwap"].contains(&name);
            value.split_whitespace().next().filter(|_| counts)?.parse::<u64>().ok()
        };
        Some(String::from_utf8_lossy(&status).lines().filter_map(kib).sum::<u64>() << 10)
    }

    /// A process chooses its own name, which may hold anything.
    fn parse(id: i32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Self {
            id,
            is_wrapper: name.ends_with("(bwrap"),
            state: rest.chars().next()?,
            parent: fields.get(1)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            born: fields.get(19)?.parse().ok()?,
        })
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn send(id: i32, signal: Signal) {
    let number = match signal {
        Signal::Interrupt => libc::SIGINT,
        Signal::HangUp => libc::SIGHUP,
        Signal::Terminate => libc::SIGTERM,
        Signal::Kill => libc::SIGKILL,
        Signal::Stop => libc::SIGSTOP,
        Signal::Continue => libc::SIGCONT,
    };
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(id, number) };
}

#[cfg(not(unix))]
fn send(_: i32, _: Signal) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_the_fields_after_it() {
        let stat = "7 (a) Z 1 1 1 ) S 5 6 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0";
        let process =
            Process { id: 7, is_wrapper: false, state: 'S', parent: 5, session: 4, born: 99 };
        assert_eq!(Process::parse(7, stat), Some(process));
    }
}
