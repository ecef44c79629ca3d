//! The desktop tools and their arguments. A `ref`, such as `d3e12`, names a window or an element,
//! and the observation that showed it.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::browser::Direction;
use super::{AccessLevel, Part, Tool, arguments};

pub const SEE: &str = "see";
pub const ACT: &str = "act";
pub const APPS: &str = "apps";

/// A file dialog reaches every file, and a program can run others, so a desktop is worth a shell.
const fn tool(name: &'static str, description: &'static str, arguments: fn() -> Value) -> Tool {
    let (level, parts) = (AccessLevel::Terminal, &[Part::Browser, Part::Files, Part::Terminal]);
    Tool { name, description, level, parts, acts: true, arguments }
}

pub const TOOLS: &[Tool] = &[
    Tool {
        acts: false,
        ..tool(
            SEE,
            "Read the desktop's windows as an accessibility tree, with a picture if the front \
             window has no tree. Every action returns a new observation too. Only the newest \
             one's refs work. For web pages, prefer the browser_ tools.",
            arguments::<See>,
        )
    },
    tool(
        ACT,
        "Do one thing on the desktop that you last saw. Aim with a ref, or else with x and y in \
         the picture's pixels. type adds at the end of ref, or at the caret without one.",
        arguments::<Perform>,
    ),
    tool(APPS, "List the programs that this desktop offers, or launch one.", arguments::<Apps>),
];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct See {
    /// Add a picture in any case
    pub pixels: Option<bool>,
    /// First wait until the tree has this text
    pub wait_for: Option<String>,
    /// How long at most. Up to 60, and 10 by default
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Click,
    DoubleClick,
    RightClick,
    Hover,
    Drag,
    Scroll,
    Type,
    Key,
    Focus,
    Close,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Perform {
    /// focus and close take a window's ref
    #[schema(inline)]
    pub action: Action,
    /// From the newest observation, such as d3e12
    #[serde(rename = "ref")]
    pub element: Option<String>,
    pub x: Option<i32>,
    pub y: Option<i32>,
    /// Where a drag ends
    pub to_x: Option<i32>,
    pub to_y: Option<i32>,
    /// For type
    pub text: Option<String>,
    /// Type in place of all the field's text
    pub replace: Option<bool>,
    /// For key, such as Enter, ArrowDown or Control+s
    pub key: Option<String>,
    /// For scroll. Down by default
    #[schema(inline)]
    pub direction: Option<Direction>,
    /// Of the wheel. Up to 50, and 5 by default
    pub notches: Option<u32>,
    /// The observation that you decided from, such as d3. The newest by default
    pub observation: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Apps {
    /// A name from the list
    pub launch: Option<String>,
}
