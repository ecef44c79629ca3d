//! An agent's Skills, as MCP resources and prompts.

use deskside_protocol::teach::Skill;
use deskside_protocol::{AgentId, OrgId};
use rmcp::model::*;

use crate::app::App;
use crate::http::ApiResult;
use crate::storage::Paging;
use crate::teach::draft::skill_md;

const MARKDOWN: &str = "text/markdown";

/// An organization has few enough for one page.
pub async fn all(app: &App, org: OrgId, agent: AgentId) -> ApiResult<Vec<Skill>> {
    Ok(app.store.skills(org, agent, Paging { before: None, limit: u32::MAX }).await?.items)
}

pub fn uri(skill: &Skill) -> String {
    format!("skill://{}/SKILL.md", skill.name)
}

pub fn resource(skill: &Skill) -> Resource {
    Resource::new(uri(skill), &skill.name)
        .with_title(&skill.draft.title)
        .with_description(&skill.draft.description)
        .with_mime_type(MARKDOWN)
}

pub fn contents(skill: &Skill) -> ReadResourceResult {
    let text = ResourceContents::text(skill_md(skill), uri(skill));
    ReadResourceResult::new(vec![text.with_mime_type(MARKDOWN)])
}

/// Its inputs are its arguments. Its secrets never are, since those would reach the model.
pub fn prompt(skill: &Skill) -> Prompt {
    let inputs = skill.draft.inputs.iter();
    let inputs =
        inputs.map(|input| PromptArgument::new(&input.name).with_description(&input.label));
    Prompt::new(&skill.name, Some(&skill.draft.description), Some(inputs.collect()))
        .with_title(&skill.draft.title)
}

pub fn filled(skill: &Skill, given: &JsonObject) -> GetPromptResult {
    let values = skill.draft.inputs.iter().filter_map(|input| {
        given.get(&input.name).map(|value| format!("- {{{}}} is {value}\n", input.name))
    });
    let (values, skill) = (values.collect::<String>(), skill_md(skill));
    let text =
        format!("Carry out this Skill. Ask for any input that is not given.\n{values}\n{skill}");
    GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
}
