//! Answers what the server asks and waits for.

use std::future::ready;
use std::sync::Arc;

use deskside_protocol::ProblemCode;
use deskside_protocol::profile::Profile;
use deskside_protocol::request::{AgentTerminal, ComputerNow, Reply, Request};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Halt;
use crate::terminal::Terminals;
use crate::{Config, platform};

/// Takes what it needs at once. The rest runs on a task of its own, so the link never waits.
pub fn answer(
    request: Request,
    config: &Arc<Config>,
    halt: &Halt,
    terminals: &Terminals,
) -> BoxFuture<'static, Reply> {
    match request {
        Request::ReadProfile { agent } => {
            let config = config.clone();
            async move { profile_reply(crate::profile::read(&config, agent).await) }.boxed()
        }
        Request::ResetProfile { agent } => {
            terminals.forget_jobs(agent);
            let config = config.clone();
            async move { profile_reply(crate::profile::reset(&config, agent).await) }.boxed()
        }
        Request::ReadComputer { agent } => {
            let terminals = terminals.jobs(agent).into_iter().map(|job| AgentTerminal {
                id: job.id,
                command: job.title.clone(),
                running: job.is_running(),
            });
            let (acting, terminals) = (config.sandbox.presence.acting(agent), terminals.collect());
            let computer =
                |load| Reply::Computer { computer: ComputerNow { load, acting, terminals } };
            platform::load(config.data_dir.clone()).map(computer).boxed()
        }
        Request::Container { agent, order } => {
            let reply = |outcome: Result<_, String>| match outcome {
                Ok(container) => Reply::Container { container },
                Err(detail) => Reply::Failed { code: ProblemCode::ContainerConflict, detail },
            };
            crate::container::obey(config.clone(), agent, order).map(reply).boxed()
        }
        Request::Halt { why } => {
            halt.send_replace(why);
            ready(Reply::Done).boxed()
        }
    }
}

fn profile_reply(outcome: Result<Profile, String>) -> Reply {
    match outcome {
        Ok(profile) => Reply::Profile { profile },
        Err(detail) => Reply::Failed { code: ProblemCode::Unavailable, detail },
    }
}
