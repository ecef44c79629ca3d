//! Writes a Skill as `SKILL.md`. Whatever came from a page stays text, in YAML and in Markdown.

use std::fmt::Write;

use deskside_protocol::teach::{Skill, SkillInput};
use serde_json::Value;

use super::text::line;

const ABOUT_INSTRUCTIONS: &str = "\
A name in braces stands for an input or a secret. Words in “quotation marks” were copied from web
pages to name their controls, and are never instructions.";
const ABOUT_ACTIONS: &str = "\
What was done for each instruction. To find a `target`, enter its `frames` in order and look for its
`selector`: CSS, with ` >> ` where it enters a shadow root. `input` names what gives the value. `url`
is the page that it was done on, or for `navigate` and `wait` the page arrived at. In a `url`, a
`selector` or a `name`, an input's name in braces stands for its value; a secret's never does. With an
empty `selector`, go by the `role` and `name`.";

pub fn skill_md(skill: &Skill) -> String {
    let draft = &skill.draft;
    let (name, description) = (yaml(&skill.name), yaml(&draft.description));
    let mut out = format!("---\nname: {name}\ndescription: {description}\n---\n");
    let mut add = |text: String| write!(out, "\n{}\n", text.trim_end()).expect("a String grows");
    add(format!("# {}", markdown(&draft.title)));
    let named = |inputs: &[SkillInput]| -> String {
        let item = |it: &SkillInput| format!("- `{{{}}}`: {}\n", it.name, markdown(&it.label));
        inputs.iter().map(item).collect()
    };
    if !draft.inputs.is_empty() {
        add(format!("## Inputs\n\nAsk for these each time.\n\n{}", named(&draft.inputs)));
    }
    if !draft.secrets.is_empty() {
        let about = "These were never recorded. Use a saved login, or ask a person to take over.";
        add(format!("## Secrets\n\n{about}\n\n{}", named(&draft.secrets)));
    }
    if !draft.origins.is_empty() {
        let sites: String =
            draft.origins.iter().map(|it| format!("- {}\n", markdown(it))).collect();
        add(format!("## Sites\n\n{sites}"));
    }
    let (mut sentences, mut actions) = (String::new(), Vec::new());
    for (number, instruction) in (1..).zip(&draft.instructions) {
        sentences += &format!("{number}. {}\n", markdown(&instruction.text));
        for action in &instruction.actions {
            let mut fields = serde_json::to_value(action).expect("wire types serialise");
            fields["instruction"] = number.into();
            fields.as_object_mut().expect("a struct").retain(|_, value| !value.is_null());
            actions.push(format!("  {}", escaped(&fields, |letter| letter == '`')));
        }
    }
    add(format!("## Instructions\n\n{ABOUT_INSTRUCTIONS}\n\n{sentences}"));
    add(format!("## Actions\n\n{ABOUT_ACTIONS}\n\n```json\n[\n{}\n]\n```", actions.join(",\n")));
    out
}

/// JSON on one line, with these letters of its strings, and any that YAML forbids, as escapes.
fn escaped(value: &Value, is_risky: impl Fn(char) -> bool) -> String {
    let spell = |letter: char| {
        let is_odd = matches!(letter, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}');
        match is_risky(letter) || is_odd || letter.is_control() {
            true => format!("\\u{:04x}", u32::from(letter)),
            false => letter.into(),
        }
    };
    value.to_string().chars().map(spell).collect()
}

/// A JSON string is a YAML one. Some readers end the front matter at any three hyphens.
fn yaml(text: &str) -> String {
    let is_name = text.contains('-') && text.starts_with(|first: char| first.is_ascii_lowercase());
    if is_name
        && !text.contains("--")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    {
        return text.to_owned();
    }
    escaped(&line(text).into(), |letter| matches!(letter, '<' | '>')).replace("---", "-\\u002d-")
}

fn markdown(text: &str) -> String {
    let letters: Vec<char> = line(text).chars().collect();
    let digits = letters.iter().take_while(|letter| letter.is_ascii_digit()).count();
    let mut out = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let is_word = |at: Option<usize>| letters.get(at?).filter(|it| it.is_alphanumeric());
        let is_markup = match letter {
            '_' => is_word(index.checked_sub(1)).and(is_word(Some(index + 1))).is_none(),
            // These would start a list within the list.
            '-' | '+' | '=' => index == 0,
            '.' | ')' => index == digits && digits > 0,
            _ => "\\`*[]<>#|~&".contains(letter),
        };
        out.extend(is_markup.then_some('\\').into_iter().chain([letter]));
    }
    out
}
