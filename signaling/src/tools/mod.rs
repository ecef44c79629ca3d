//! An agent's tools. [`mcp`] is its way in, [`permit`] says what it may use, and [`call`] takes one
//! call through every check and, over the agent's [`line`], to its node.

mod call;
pub mod line;
mod mcp;
pub mod permit;
mod settings;
mod skills;
mod takeover;

pub use call::Caller;
pub use takeover::Waits;
use utoipa_axum::routes;

use crate::app::Routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(mcp::serve))
        .routes(routes!(settings::read_agent_tools, settings::change_agent_tools))
        .routes(routes!(settings::read_switches, settings::change_switches))
}
