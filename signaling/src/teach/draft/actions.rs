//! Turns steps into actions, with a named input in place of each thing that the person gave.

use deskside_protocol::steps::{Step, StepKind, Target};
use deskside_protocol::teach::{Action, SkillInput};
use url::Url;

use super::echoes::Echoes;
use super::text::{identifier, quotable, shortened};

const MAX_LABEL_CHARS: usize = 60;
const MAX_NAME_CHARS: usize = 40;
/// A shorter value turns up in other text by chance.
const MIN_ECHO_CHARS: usize = 4;
/// What a page makes from data, and so may name after what was typed.
const DATA_ROLES: &[&str] = &["cell", "gridcell", "link", "listitem", "option", "row", "treeitem"];

#[derive(Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    pub inputs: Vec<SkillInput>,
    pub secrets: Vec<SkillInput>,
}

impl Plan {
    pub fn is_secret(&self, action: &Action) -> bool {
        self.secrets.iter().any(|secret| action.input.as_ref() == Some(&secret.name))
    }

    fn declare(&mut self, step: &Step) -> String {
        let label = label(step);
        let base = identifier(&label, "_", MAX_NAME_CHARS);
        let base = if base.is_empty() { "value".into() } else { base };
        let is_free =
            |name: &String| self.inputs.iter().chain(&self.secrets).all(|i| i.name != *name);
        let numbered = (2..).map(|n| (format!("{base}_{n}"), format!("{label} ({n})")));
        let mut names = std::iter::once((base.clone(), label.clone())).chain(numbered);
        let (name, label) = names.find(|(name, _)| is_free(name)).expect("the numbers never end");
        let list = if step.redacted.is_some() { &mut self.secrets } else { &mut self.inputs };
        list.push(SkillInput { name: name.clone(), label });
        name
    }
}

pub fn plan(steps: &[Step]) -> Option<Plan> {
    let is_act = |(index, step): (usize, &Step)| match step.kind {
        StepKind::Navigate => index > 0,
        kind => !matches!(kind, StepKind::Scroll | StepKind::Wait),
    };
    if !steps.iter().enumerate().any(is_act) {
        return None;
    }
    let (mut plan, mut given) = (Plan::default(), Vec::<(&Step, String)>::new());
    let mut echoes = Echoes::default();
    for (index, step) in steps.iter().enumerate() {
        if is_undone(step, index, &steps[index + 1..]) {
            continue;
        }
        let Step { kind, url, tab, target, value, .. } = step.clone();
        let mut action =
            Action { kind, url: echoes.address(&url), tab, target, value, input: None };
        if takes_input(step) {
            let earlier = given.iter().find(|(earlier, _)| is_same_input(earlier, step));
            let name = earlier.map_or_else(|| plan.declare(step), |(_, name)| name.clone());
            // A choice is the page's word, and makes a good default. What was typed is not kept.
            action.value.take_if(|_| kind != StepKind::Select || step.redacted.is_some());
            action.input = Some(name.clone());
            given.push((step, name));
        } else if matches!(kind, StepKind::Navigate | StepKind::Wait) {
            action.value = None;
        }
        if let Some(target) = &mut action.target {
            target.name = quotable(&target.name);
            for frame in &mut target.frames {
                if echoes.selector(frame) && frame.is_empty() {
                    frame.push_str("iframe");
                }
            }
            if echoes.selector(&mut target.selector) || DATA_ROLES.contains(&&*target.role) {
                name_echoes(target, &given);
            }
        }
        let input = action.input.clone().filter(|_| kind != StepKind::Select);
        plan.actions.push(action);
        let typed = step.value.as_ref().filter(|value| value.chars().count() >= MIN_ECHO_CHARS);
        if let (Some(input), Some(value)) = (input, typed) {
            echoes.add(&input, value, &plan.actions);
        }
    }
    Some(plan)
}

/// Whether a later step makes this one pointless: the page that happened to be open at the start,
/// or a field that was corrected before anything else was done.
fn is_undone(step: &Step, index: usize, later: &[Step]) -> bool {
    let is_filling = |step: &&Step| matches!(step.kind, StepKind::Type | StepKind::Scroll);
    match step.kind {
        StepKind::Navigate if step.url == "about:blank" => !later.is_empty(),
        StepKind::Navigate => index == 0 && later.first().is_some_and(|it| it.kind == step.kind),
        StepKind::Type => later.iter().take_while(is_filling).any(|it| is_same_field(it, step)),
        _ => false,
    }
}

fn takes_input(step: &Step) -> bool {
    match step.kind {
        StepKind::Type => step.redacted.is_some() || step.value.as_deref() != Some(""),
        kind => matches!(kind, StepKind::Select | StepKind::Upload),
    }
}

fn is_same_field(one: &Step, other: &Step) -> bool {
    (one.kind, &one.url, &one.target) == (other.kind, &other.url, &other.target)
}

/// A secret that is asked for again, or a value that is typed twice.
fn is_same_input(one: &Step, other: &Step) -> bool {
    match (one.redacted, other.redacted, &one.value) {
        (Some(_), Some(_), _) => is_same_field(one, other),
        (None, None, Some(value)) if other.value == one.value && other.kind == one.kind => {
            let is_telling = one.kind == StepKind::Type && value.chars().count() >= MIN_ECHO_CHARS;
            is_telling || is_same_field(one, other)
        }
        _ => false,
    }
}

/// A search result that is named after what was typed will have another name next time.
fn name_echoes(target: &mut Target, given: &[(&Step, String)]) {
    let echo = given.iter().rev().find_map(|(step, name)| {
        let value = quotable(step.value.as_deref().filter(|_| step.kind == StepKind::Type)?);
        (value.chars().count() >= MIN_ECHO_CHARS && target.name.contains(&value))
            .then(|| target.name.replace(&value, &format!("{{{name}}}")))
    });
    if let Some(echo) = echo {
        target.name = echo;
    }
}

fn label(step: &Step) -> String {
    let name = quotable(step.target.as_ref().map_or("", |target| &target.name));
    match (name.trim_matches([':', '：', '*', ' ']), step.kind) {
        ("", _) if step.redacted.is_some() => "Secret".into(),
        ("", StepKind::Select) => "Choice".into(),
        ("", StepKind::Upload) => "File".into(),
        ("", _) => "Text".into(),
        (name, _) => shortened(name, MAX_LABEL_CHARS),
    }
}

/// Every site, in the order of its first step.
pub fn origins(steps: &[Step]) -> Vec<String> {
    let mut origins = Vec::new();
    let visited = steps.iter().enumerate().filter(|(index, step)| {
        step.kind != StepKind::Navigate || !is_undone(step, *index, &steps[index + 1..])
    });
    for url in visited.filter_map(|(_, step)| Url::parse(&step.url).ok()) {
        let origin = url.origin().ascii_serialization();
        if url.origin().is_tuple() && !origins.contains(&origin) {
            origins.push(origin);
        }
    }
    origins
}
