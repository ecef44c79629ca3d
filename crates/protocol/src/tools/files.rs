//! The files tools and their arguments.

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{AccessLevel, Part, Switches, Tool, arguments};

pub const ABOUT: &str = "about";
pub const READ: &str = "read";
pub const LIST: &str = "list";
pub const SEARCH: &str = "search";
pub const EDIT: &str = "edit";

const READS: Tool = Tool {
    name: ABOUT,
    description: "Where your computer and your folder are, how they are confined, who else is \
                  acting there, and the load on CPU, memory and disk.",
    level: AccessLevel::Read,
    parts: &[Part::Files],
    acts: false,
    arguments: arguments::<Nothing>,
};

pub const TOOLS: &[Tool] = &[
    Tool { parts: &[], ..READS },
    Tool {
        name: READ,
        description: "Read a text file as numbered lines, or see a PNG, JPEG, GIF or WebP. Paths \
                      start at your folder, where the browser's downloads are too.",
        arguments: arguments::<Read>,
        ..READS
    },
    Tool {
        name: LIST,
        description: "List a folder by name, with each file's size.",
        arguments: arguments::<List>,
        ..READS
    },
    Tool {
        name: SEARCH,
        description: "Find the lines of text files that match a regular expression. Does not \
                      enter links, .git or node_modules.",
        arguments: arguments::<Search>,
        ..READS
    },
    Tool {
        name: EDIT,
        description: "Replace the exact text `old` with `new` in a file, or write a whole file \
                      from `content`. An edit that fails changes nothing.",
        level: AccessLevel::Files,
        acts: true,
        arguments: arguments::<Edit>,
        ..READS
    },
];

/// What the server sends with [`ABOUT`], since only it knows what the agent may use.
pub fn about_arguments(access: AccessLevel, switches: Switches) -> Value {
    let files = match access {
        _ if !switches.files => None,
        AccessLevel::None => None,
        AccessLevel::Read => Some("Read-only files"),
        AccessLevel::Files | AccessLevel::Terminal => Some("Files"),
    };
    let own = match files {
        _ if access < AccessLevel::Terminal || !switches.terminal => files,
        Some(_) => Some("Files and terminal"),
        None => Some("Terminal"),
    };
    let parts: Vec<_> = own.into_iter().chain(switches.browser.then_some("Browser")).collect();
    json!({ "reaches": if parts.is_empty() { "Nothing".to_owned() } else { parts.join(", ") } })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub path: String,
    /// The first line, from 1
    pub offset: Option<usize>,
    /// How many lines; 2000 by default
    pub limit: Option<usize>,
    /// The first byte of each line, from 1, for very long lines
    pub column: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Your folder by default
    pub path: Option<String>,
    /// How many levels; 1 by default
    pub depth: Option<usize>,
    /// How many entries to skip
    pub offset: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub pattern: String,
    /// A file or a folder; your folder by default
    pub path: Option<String>,
    /// Only such files, as in *.csv or src/**/*.rs
    pub glob: Option<String>,
    pub ignore_case: Option<bool>,
    /// How many matches to skip
    pub offset: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub path: String,
    /// Must occur exactly once, unless `all`
    pub old: Option<String>,
    pub new: Option<String>,
    /// Replace every occurrence
    pub all: Option<bool>,
    /// The whole file, in place of `old` and `new`. Missing folders are made
    pub content: Option<String>,
}
