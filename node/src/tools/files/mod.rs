//! The files tools.

use std::sync::Arc;

use deskside_protocol::tools::call::{Answer, Call, ToolCode};

use super::{Computer, Done};

#[derive(Default)]
pub struct Memory {}

pub async fn call(_: &Arc<Computer>, call: &Call) -> Done {
    Answer::refusal(ToolCode::NotAllowed, format!("There is no tool {}.", call.tool)).into()
}
