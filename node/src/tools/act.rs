//! Describes an action on files or in a terminal for the journal, without its secrets.

use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::{Act, Call, ToolCode};
use serde_json::Value;

use super::{Begun, Computer, Refused, refused};

/// Of one argument.
const MAX_KEPT_BYTES: usize = 32 << 10;
const MAX_LINE_CHARS: usize = 200;
pub const LEFT_OUT: &str = "(left out)";

impl Computer {
    /// `classes` are all that apply. The act names one that lacks its approval, if any does.
    pub(super) fn describe(&self, call: &Call, summary: &str, classes: &[Destructive]) -> Act {
        let (mut arguments, mut redacted) = (call.arguments.clone(), false);
        let known = self.browser.secrets.borrow().clone();
        for value in arguments.as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
            let kept = match value.as_str() {
                Some(text) if text.len() > MAX_KEPT_BYTES => Some(LEFT_OUT.to_owned()),
                Some(text) => deskside_redact::clean(text, &known),
                None => None,
            };
            if let Some(kept) = kept {
                (*value, redacted) = (Value::String(kept), true);
            }
        }
        let unarmed = classes.iter().find(|class| call.unarmed.contains(class));
        let class = unarmed.or(classes.first()).copied();
        Act { summary: self.one_line(summary), arguments, redacted, class, ..Act::default() }
    }

    /// Short, and with no secret or control character.
    pub(super) fn one_line(&self, text: &str) -> String {
        let text = &text[..text.floor_char_boundary(MAX_KEPT_BYTES)];
        let clean = deskside_redact::clean(text, &self.browser.secrets.borrow());
        let mut chars = clean.as_deref().unwrap_or(text).trim().chars().map(|it| match it {
            '\n' | '\r' => '⏎',
            _ if it.is_control() => ' ',
            _ => it,
        });
        let line: String = chars.by_ref().take(MAX_LINE_CHARS).collect();
        if chars.next().is_some() { line + "…" } else { line }
    }
}

impl Begun {
    /// Notes the act, and refuses it if its class lacks an approval.
    pub(super) fn begin(&self, call: &Call, act: Act) -> Result<(), Refused> {
        let unarmed = act.class.filter(|class| call.unarmed.contains(class));
        self.set(Some(act));
        unarmed.map_or(Ok(()), |class| {
            let detail = format!(
                "This is of the class `{class}`, which needs a person's approval. Nothing was done."
            );
            Err(refused(ToolCode::ClassUnarmed, detail))
        })
    }

    pub(super) fn amend(&self, change: impl FnOnce(&mut Act)) {
        let mut act = self.set(None);
        if let Some(act) = &mut act {
            change(act);
        }
        self.set(act);
    }
}
