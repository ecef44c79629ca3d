//! The browser tools and their arguments. A `ref`, such as `s3e12`, names an element and the
//! snapshot that showed it.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{AccessLevel, Part, Tool, arguments};

const fn acting(name: &'static str, description: &'static str, arguments: fn() -> Value) -> Tool {
    let (level, parts) = (AccessLevel::None, &[Part::Browser]);
    Tool { name, description, level, parts, acts: true, arguments }
}

const fn looking(name: &'static str, description: &'static str, arguments: fn() -> Value) -> Tool {
    Tool { acts: false, ..acting(name, description, arguments) }
}

pub const TOOLS: &[Tool] = &[
    acting("browser_navigate", "Open an address in the current tab.", arguments::<Navigate>),
    acting("browser_navigate_back", "Go back one page.", arguments::<Back>),
    looking(
        "browser_snapshot",
        "Read the page as an accessibility tree. Every action returns a new one too. Only the \
         newest snapshot's refs work.",
        arguments::<Snapshot>,
    ),
    acting("browser_click", "Click an element.", arguments::<Click>),
    acting("browser_type", "Type at the end of a field, or replace its text.", arguments::<Type>),
    acting("browser_select_option", "Choose from a list's options.", arguments::<SelectOption>),
    acting("browser_press_key", "Press a key where the focus is.", arguments::<PressKey>),
    acting("browser_scroll", "Scroll the page, or the pane of an element.", arguments::<Scroll>),
    acting("browser_hover", "Move the pointer onto an element.", arguments::<Hover>),
    Tool {
        level: AccessLevel::Read,
        parts: &[Part::Browser, Part::Files],
        ..acting(
            "browser_file_upload",
            "Give files to a file field, or to the button that asks for them.",
            arguments::<FileUpload>,
        )
    },
    acting("browser_tabs", "List, open, select or close tabs.", arguments::<Tabs>),
    acting(
        "browser_handle_dialog",
        "Answer the page's alert, confirm or prompt.",
        arguments::<HandleDialog>,
    ),
    looking(
        "browser_wait_for",
        "Wait for text to appear or go, or for some seconds. Returns a snapshot.",
        arguments::<WaitFor>,
    ),
    looking(
        "browser_take_screenshot",
        "A picture of the tab, with secrets and the focused field masked.",
        arguments::<Screenshot>,
    ),
];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Navigate {
    pub url: String,
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Back {
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// A further part of the newest snapshot, if that was cut
    pub part: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    /// From the newest snapshot, such as s3e12
    #[serde(rename = "ref")]
    pub element: String,
    pub double: Option<bool>,
    /// With the right button
    pub right: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    #[serde(rename = "ref")]
    pub element: String,
    pub text: String,
    /// Press Enter afterwards
    pub submit: Option<bool>,
    pub replace: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SelectOption {
    #[serde(rename = "ref")]
    pub element: String,
    /// Labels or values
    pub values: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PressKey {
    /// Such as Enter, ArrowDown, a or Control+a
    pub key: String,
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
    /// Without one, ref is scrolled into view, or the page down
    #[schema(inline)]
    pub direction: Option<Direction>,
    /// Most of a screen by default
    pub pixels: Option<u32>,
    #[serde(rename = "ref")]
    pub element: Option<String>,
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Hover {
    #[serde(rename = "ref")]
    pub element: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FileUpload {
    #[serde(rename = "ref")]
    pub element: String,
    /// In your file root
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TabAction {
    #[default]
    List,
    New,
    Select,
    Close,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tabs {
    #[schema(inline)]
    pub action: Option<TabAction>,
    /// From the list. The current tab by default
    pub index: Option<u32>,
    /// For a new tab
    pub url: Option<String>,
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HandleDialog {
    pub accept: bool,
    /// The answer to a prompt
    pub text: Option<String>,
    /// The snapshot that you decided from, such as s3
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitFor {
    pub text: Option<String>,
    pub text_gone: Option<String>,
    /// How long, or how long at most. Up to 60, and 10 by default
    pub seconds: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {}
