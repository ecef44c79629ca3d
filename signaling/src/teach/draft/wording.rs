//! Words a draft by rules.

use deskside_protocol::steps::StepKind::{self, *};
use deskside_protocol::teach::{
    Action, Instruction, MAX_DESCRIPTION_CHARS, MAX_TITLE_CHARS, SkillInput,
};
use deskside_redact::HIDDEN;

use super::actions::Plan;
use super::text::{capitalised, line, listed, quotable, shortened};

const MAX_FIELDS_IN_A_SENTENCE: usize = 3;
const MAX_QUOTED_CHARS: usize = 80;
const SIGN_IN: &[&str] = &["login", "logon", "signin"];

pub fn title(intent: &str) -> String {
    shortened(&capitalised(line(intent).trim_end_matches('.')), MAX_TITLE_CHARS)
}

pub fn description(intent: &str, origins: &[String], inputs: &[SkillInput]) -> String {
    let task = capitalised(line(intent).trim_end_matches(['.', '!', '?']));
    let host = |origin: &String| origin.rsplit('/').next().unwrap_or(origin).to_owned();
    let at = match listed(&origins.iter().map(host).collect::<Vec<_>>()) {
        hosts if hosts.is_empty() => hosts,
        hosts => format!(", at {hosts}"),
    };
    let needs = match listed(&inputs.iter().map(|input| input.label.clone()).collect::<Vec<_>>()) {
        labels if labels.is_empty() => labels,
        labels => format!(" Needs {labels}."),
    };
    let fits = |text: &String| text.chars().count() <= MAX_DESCRIPTION_CHARS;
    let whole = [format!("{task}{at}.{needs}"), format!("{task}{at}.")].into_iter().find(fits);
    whole.unwrap_or_else(|| shortened(&format!("{task}."), MAX_DESCRIPTION_CHARS))
}

pub fn instructions(plan: &Plan) -> Vec<Instruction> {
    let mut groups: Vec<Vec<Action>> = Vec::new();
    for action in &plan.actions {
        match groups.last_mut() {
            Some(group) if continues(group, action) => group.push(action.clone()),
            _ => groups.push(vec![action.clone()]),
        }
    }
    let (mut tab, mut newest) = (None, 0);
    let word = |actions: Vec<Action>| {
        let said: Vec<_> = actions.iter().filter(|action| !is_quiet(action.kind)).collect();
        let first = said.first().copied().unwrap_or(&actions[0]);
        let moved = tab.replace(first.tab).is_some_and(|last| last != first.tab);
        let place = match (moved, first.tab > newest) {
            (false, _) => "",
            (true, true) => "in the new tab, ",
            (true, false) => "back in the earlier tab, ",
        };
        newest = newest.max(first.tab);
        let sentence = if said.is_empty() { clause(plan, first) } else { sentence(plan, &said) };
        Instruction { text: capitalised(&format!("{place}{sentence}.")), actions }
    };
    groups.into_iter().map(word).collect()
}

/// Done on the way, and not worth a sentence.
fn is_quiet(kind: StepKind) -> bool {
    matches!(kind, Scroll | Wait)
}

fn is_field(kind: StepKind) -> bool {
    matches!(kind, Type | Select | Upload)
}

/// A few fields and the act that sends them make one sentence.
fn continues(group: &[Action], next: &Action) -> bool {
    let mut said = group.iter().filter(|action| !is_quiet(action.kind));
    let is_form = said.clone().all(|it| is_field(it.kind) && it.tab == next.tab);
    match next.kind {
        Scroll | Wait => true,
        Navigate => said.next().is_none(),
        Click if is_toggle(next) => said.next().is_none(),
        Click | Press => is_form,
        Type | Select | Upload => is_form && said.count() < MAX_FIELDS_IN_A_SENTENCE,
    }
}

fn is_toggle(action: &Action) -> bool {
    matches!(action.value.as_deref(), Some("checked" | "unchecked"))
}

fn sentence(plan: &Plan, said: &[&Action]) -> String {
    let (fields, acts): (Vec<&Action>, Vec<_>) = said.iter().partition(|it| is_field(it.kind));
    let clauses: Vec<_> = fields.iter().map(|field| clause(plan, field)).collect();
    let filling = joined(&clauses);
    let Some(act) = acts.first() else { return filling };
    if fields.is_empty() {
        return clause(plan, act);
    }
    let named = format!("{} {}", act.url, act.target.as_ref().map_or("", |target| &target.name));
    let named = named.to_lowercase().replace([' ', '-', '_'], "");
    let signs_in = fields.iter().any(|field| plan.is_secret(field))
        && SIGN_IN.iter().any(|word| named.contains(word));
    let then = match act.kind {
        Press if act.target == fields[fields.len() - 1].target => press(act),
        _ => clause(plan, act),
    };
    format!("{}{filling}, then {then}", if signs_in { "sign in: " } else { "" })
}

/// "Enter this in one field and that in another, and choose something in a third."
fn joined(clauses: &[String]) -> String {
    const ENTER: &str = "enter ";
    let shared = |run: &[String]| match run {
        [only] => only.clone(),
        _ => {
            let objects: Vec<_> = run.iter().map(|it| it[ENTER.len()..].to_owned()).collect();
            format!("{ENTER}{}", listed(&objects))
        }
    };
    let runs = clauses.chunk_by(|one, next| one.starts_with(ENTER) && next.starts_with(ENTER));
    let runs: Vec<_> = runs.map(shared).collect();
    if runs.len() < clauses.len() { runs.join(", and ") } else { listed(&runs) }
}

fn clause(plan: &Plan, action: &Action) -> String {
    let secret = if plan.is_secret(action) { "the secret " } else { "" };
    let input = action.input.as_ref().map(|name| format!("{secret}{{{name}}}"));
    let (it, value) = (control(action), action.value.as_deref());
    let role = action.target.as_ref().map_or("", |target| &target.role);
    match (action.kind, input) {
        (Navigate, _) => format!("open {}", address(&action.url)),
        (Wait, _) => format!("wait for {}", address(&action.url)),
        (Scroll, _) => format!("scroll {}", quotable(value.unwrap_or("down"))),
        (Click, _) => match (value, role) {
            (Some("checked"), "radio") => format!("choose {it}"),
            (Some("checked"), _) => format!("tick {it}"),
            (Some("unchecked"), _) => format!("untick {it}"),
            (Some(answer), "dialog") => format!("answer {it} with {}", quoted(answer)),
            (_, "link") if it.starts_with('“') => format!("follow the link {it}"),
            _ => format!("click {it}"),
        },
        (Press, _) if it.starts_with('“') => format!("{} in {it}", press(action)),
        (Press, _) => press(action),
        (Select, Some(input)) => match value {
            Some(chosen) => format!("choose {input} (by default {}) in {it}", quoted(chosen)),
            None => format!("choose {input} in {it}"),
        },
        (Upload, Some(input)) => format!("attach {input} to {it}"),
        (_, Some(input)) => format!("enter {input} in {it}"),
        (_, None) => format!("clear {it}"),
    }
}

fn press(action: &Action) -> String {
    format!("press {}", quotable(action.value.as_deref().unwrap_or("the key that is needed")))
}

fn quoted(text: &str) -> String {
    format!("“{}”", shortened(&quotable(text), MAX_QUOTED_CHARS))
}

/// Its name is already fit to quote, and may hold an input.
fn control(action: &Action) -> String {
    let Some(target) = &action.target else { return "the page".into() };
    match (target.name.trim_matches([':', '：', '*', ' ']), &*target.role) {
        ("", "textbox" | "searchbox" | "spinbutton") => "the unnamed field".into(),
        ("", "combobox" | "listbox") => "the unnamed list".into(),
        ("", role @ ("button" | "checkbox" | "link")) => format!("the unnamed {role}"),
        ("", _) if target.selector.is_empty() => "the unnamed element".into(),
        ("", _) => format!("the element {}", quoted(&target.selector)),
        (name, _) => format!("“{}”", shortened(name, MAX_QUOTED_CHARS)),
    }
}

/// Without its query, whose values were left out. Any braces in it are an input's.
fn address(url: &str) -> String {
    let page = line(url.split('?').next().unwrap_or(url)).replace(['“', '”'], "\"");
    page.replace(' ', "%20").replace(HIDDEN, "…")
}
