//! Agents: making and changing them, what they are doing, and their files.

mod access;
mod files;
mod load;
mod manage;
mod options;
mod state;
mod transfer;

pub use access::{Need, controlled, cut_off, refuse_paused};
pub use manage::{configure, enforce};
pub use state::find;
use utoipa_axum::routes;

use crate::app::Routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(state::list_agents, manage::create_agent))
        .routes(routes!(state::read_agent, manage::change_agent, manage::archive_agent))
        .routes(routes!(manage::pin_agent))
        .routes(routes!(manage::restore_agent))
        .routes(routes!(manage::replace_agent_tokens))
        .routes(routes!(state::wake_browser))
        .routes(routes!(state::sleep_browser))
        .routes(routes!(state::restart_screen))
        .routes(routes!(load::read_computer))
        .routes(routes!(files::list_files))
        .routes(routes!(files::get_file, files::put_file, files::delete_file))
}
