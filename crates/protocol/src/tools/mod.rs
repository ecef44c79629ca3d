//! The tools that an agent calls over MCP: what there is, and who may use what.
//!
//! The server lists them and decides each call. Those of [`browser`], [`desktop`], [`files`] and
//! [`terminal`] run on the node, which gets them as a [`call`].

pub mod browser;
pub mod call;
pub mod desktop;
pub mod files;
pub mod server;
pub mod terminal;

use serde_json::{Value, json};

/// Of an action's `intent`.
pub const MAX_INTENT_CHARS: usize = 200;

crate::closed_set! {
    /// How much of its computer an agent may use beside the browser. Each includes those before it.
    AccessLevel {
        None = "none",
        Read = "read",
        Files = "files",
        Terminal = "terminal",
    }
}

crate::closed_set! {
    /// What a node's owner can switch off for all agents.
    Part {
        Browser = "browser",
        Files = "files",
        Terminal = "terminal",
    }
}

crate::closed_set! {
    /// What an action can do that is hard to undo. The node works it out from the action's target.
    Destructive {
        Delete = "delete",
        Overwrite = "overwrite",
        Install = "install",
        Purchase = "purchase",
        Send = "send",
        Configure = "configure",
    }
}

crate::wire! {
    /// What an agent may do.
    pub struct AgentTools {
        pub mcp_url: String,
        pub access: AccessLevel,
        /// Whether its CDP address works.
        pub raw_cdp: bool,
        /// Actions of these classes wait for a person's approval.
        pub needs_approval: Vec<Destructive>,
        /// The names of the tools that it is offered now.
        pub tools: Vec<String>,
        /// Why `vault_fill` is not among them, if it is not.
        pub vault_withheld: Option<VaultWithheld>,
    }

    /// What is left out stays as it is.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AgentToolsChange {
        #[ts(optional)]
        pub access: Option<AccessLevel>,
        #[ts(optional)]
        pub raw_cdp: Option<bool>,
        #[ts(optional)]
        pub needs_approval: Option<Vec<Destructive>>,
    }

    /// The parts of a node that agents may use.
    #[derive(Copy, Eq)]
    pub struct Switches {
        pub browser: bool,
        pub files: bool,
        pub terminal: bool,
    }

    /// What is left out stays as it is.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct SwitchesChange {
        #[ts(optional)]
        pub browser: Option<bool>,
        #[ts(optional)]
        pub files: Option<bool>,
        #[ts(optional)]
        pub terminal: Option<bool>,
    }
}

crate::closed_set! {
    /// How an agent could read a saved login back.
    VaultWithheld {
        RawCdp = "raw-cdp",
        /// It has a shell, on a node whose sandbox does not keep that from the browser.
        NoSandbox = "no-sandbox",
        /// It can see and work the browser's window, on its desktop.
        Desktop = "desktop",
    }
}

impl Switches {
    pub fn is_on(self, part: Part) -> bool {
        match part {
            Part::Browser => self.browser,
            Part::Files => self.files,
            Part::Terminal => self.terminal,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Tool {
    pub name: &'static str,
    /// For a model to read.
    pub description: &'static str,
    /// The least that may use it.
    pub level: AccessLevel,
    /// The switches that must be on.
    pub parts: &'static [Part],
    /// Whether it changes anything. Such a tool takes an `intent`, and is journalled.
    pub acts: bool,
    pub arguments: fn() -> Value,
}

pub fn catalog() -> impl Iterator<Item = &'static Tool> {
    let all = [browser::TOOLS, desktop::TOOLS, files::TOOLS, terminal::TOOLS, server::TOOLS];
    all.into_iter().flatten()
}

pub fn find(name: &str) -> Option<&'static Tool> {
    catalog().find(|tool| tool.name == name)
}

impl Tool {
    /// Whether only an agent whose screen is a whole display has it.
    pub fn needs_display(&self) -> bool {
        desktop::TOOLS.iter().any(|tool| tool.name == self.name)
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Value {
        let mut schema = (self.arguments)();
        if self.acts {
            schema["properties"]["intent"] =
                json!({ "type": "string", "description": "Why, in a few words, for the journal" });
        }
        schema
    }
}

/// The schema of a type of arguments. A field of a type of our own needs `#[schema(inline)]`.
pub fn arguments<T: utoipa::PartialSchema>() -> Value {
    let mut schema = json!(T::schema());
    plain(&mut schema);
    let mut whole = json!({ "type": "object", "properties": {} });
    for key in ["properties", "required"] {
        if let Some(value) = schema.get_mut(key) {
            whole[key] = value.take();
        }
    }
    whole
}

/// Some clients refuse a union with null, and an argument that is left out says the same.
fn plain(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    if let Some(Value::Array(options)) = fields.get_mut("oneOf") {
        options.retain(|option| option["type"] != "null");
        if let [Value::Object(only)] = &options.clone()[..] {
            fields.remove("oneOf");
            fields.extend(only.clone());
        }
    }
    if let Some(Value::Array(types)) = fields.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        fields.extend(only.map(|only| ("type".to_owned(), only)));
    }
    fields.retain(|key, value| !(key == "format" && value.is_string()));
    fields.values_mut().for_each(plain);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_has_its_own_name_and_a_schema_that_stands_alone() {
        for tool in catalog() {
            assert_eq!(catalog().filter(|other| other.name == tool.name).count(), 1);
            let schema = tool.schema().to_string();
            assert!(!schema.contains("$ref") && !schema.contains("\"null\""), "{schema}");
        }
    }
}
