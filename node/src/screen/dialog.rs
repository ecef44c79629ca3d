//! A page's `alert`, `confirm`, `prompt`, or question before unloading.

use deskside_protocol::input::{Dialog, DialogKind};
use serde::Deserialize;

const MAX_TEXT_CHARS: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct OpenDialog {
    pub dialog: Dialog,
    /// The session on which to answer it.
    pub session: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Opening {
    url: String,
    message: String,
    r#type: String,
    default_prompt: String,
}

impl OpenDialog {
    pub fn new(id: u32, session: &str, opening: Opening) -> Self {
        let kind = match &*opening.r#type {
            "alert" => DialogKind::Alert,
            "prompt" => DialogKind::Prompt,
            "beforeunload" => DialogKind::BeforeUnload,
            _ => DialogKind::Confirm,
        };
        let origin = url::Url::parse(&opening.url).ok().map(|url| url.origin());
        let origin =
            origin.filter(url::Origin::is_tuple).map(|origin| origin.ascii_serialization());
        let cut = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect();
        let dialog = Dialog {
            id,
            kind,
            origin: cut(&origin.unwrap_or_default()),
            message: cut(&opening.message),
            default_text: cut(&opening.default_prompt),
        };
        Self { dialog, session: session.to_owned() }
    }
}
