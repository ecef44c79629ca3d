//! Makes a draft Skill of a demonstration's steps.
//!
//! [`by_rules`] needs no model: `actions` puts named inputs in place of what the person gave, and
//! `wording` makes sentences of them. A [`Model`] may then word it better, within what `rewording`
//! accepts. [`skill_md`] writes an adopted Skill out.

mod actions;
mod echoes;
mod export;
mod model;
mod rewording;
#[cfg(test)]
mod tests;
mod text;
mod wording;

use deskside_protocol::steps::Step;
use deskside_protocol::teach::Draft;
pub use export::skill_md;
pub use model::{Model, ModelApi, ModelConfig};
pub use text::slug;

/// `None` if the person did nothing but look.
pub fn by_rules(intent: &str, steps: &[Step]) -> Option<Draft> {
    let plan = actions::plan(steps)?;
    let origins = actions::origins(steps);
    Some(Draft {
        title: wording::title(intent),
        description: wording::description(intent, &origins, &plan.inputs),
        instructions: wording::instructions(&plan),
        inputs: plan.inputs,
        secrets: plan.secrets,
        origins,
        model: None,
    })
}
