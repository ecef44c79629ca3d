//! What a system without X has in place of a desktop: neither of these can be made.

use std::sync::Arc;

use deskside_protocol::AgentId;
use deskside_protocol::agents::ScreenKind;

use crate::Config;
use crate::overload::Allowance;

pub enum Display {}

pub struct Session {
    pub display: Arc<Display>,
}

impl Session {
    pub async fn start(
        _: &Config,
        _: AgentId,
        _: ScreenKind,
        _: Arc<Allowance>,
    ) -> Result<Self, String> {
        Err(super::needs::NOT_LINUX.into())
    }

    pub async fn ended(&self) {
        match *self.display {}
    }

    pub async fn close(self) {
        match *self.display {}
    }
}
