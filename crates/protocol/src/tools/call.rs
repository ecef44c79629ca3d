//! Tool calls on their way to a node and back. Each agent has one tunnel for them, on which each
//! text frame is a [`ToTools`] or a [`FromTools`].

use serde_json::Value;

use super::Destructive;
use crate::steps::Target;

/// One message. It has room for a picture of [`MAX_IMAGE_BYTES`] in base64.
pub const MAX_TOOL_MESSAGE_BYTES: usize = 6 << 20;
pub const MAX_IMAGE_BYTES: usize = 3 << 20;
/// Of one agent, at once.
pub const MAX_CALLS: usize = 32;

crate::closed_set! {
    /// Why a call failed. An agent reads the code, in capitals, ahead of the words.
    ToolCode {
        BadArguments = "BAD_ARGUMENTS",
        /// There is no such tool, or this agent may not use it.
        NotAllowed = "NOT_ALLOWED",
        /// A person has control, or an admin has paused the agent.
        Paused = "PAUSED",
        /// The stop switch is on, or the node takes no new work.
        Stopped = "STOPPED",
        Unavailable = "UNAVAILABLE",
        Busy = "BUSY",
        NotFound = "NOT_FOUND",
        OutsideRoot = "OUTSIDE_ROOT",
        TooLarge = "TOO_LARGE",
        Timeout = "TIMEOUT",
        /// It was tried, and did not work.
        Failed = "FAILED",
        /// The action cites an observation that a newer one, or a navigation, has replaced.
        FrameStale = "FRAME_STALE",
        ElementGone = "ELEMENT_GONE",
        ElementMismatch = "ELEMENT_MISMATCH",
        /// A person has acted since the observation.
        PersonActed = "PERSON_ACTED",
        DialogOpen = "DIALOG_OPEN",
        /// Its class needs an approval that it does not have.
        ClassUnarmed = "CLASS_UNARMED",
        /// A saved login was aimed at another origin than its own.
        OriginMismatch = "ORIGIN_MISMATCH",
    }
}

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToTools {
        Call { id: u32, call: Box<Call> },
        /// Nobody waits for its answer any more. A command that it started runs on.
        Cancel { id: u32 },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromTools {
        Answer { id: u32, answer: Box<Answer> },
        /// Follows an answer that has an `act`, so that taking them delays nothing.
        Frames { id: u32, frames: Frames },
    }

    #[derive(Default)]
    pub struct Call {
        pub tool: String,
        /// Without the `intent`.
        #[ts(type = "unknown")]
        pub arguments: Value,
        /// An action of one of these classes is refused as [`ToolCode::ClassUnarmed`].
        pub unarmed: Vec<Destructive>,
        /// For `vault_fill`.
        pub login: Option<Login>,
        /// Set in a replay: the action was this. The node finds its target afresh, in place of the
        /// observation and reference in `arguments`, and refuses if the page or the target differs.
        pub repeat: Option<Act>,
    }

    /// A value from the vault.
    pub struct Login {
        /// The only origin that may get it: of the field's frame, and of the tab.
        pub origin: String,
        pub value: Hidden,
        /// Whether it may go only into a field that is meant for a password.
        pub is_password: bool,
    }

    #[derive(Default)]
    pub struct Answer {
        pub content: Vec<Content>,
        /// Set if it failed. `content` then says why, and what to do.
        pub code: Option<ToolCode>,
        /// Set by a tool that acts, also when it is refused.
        pub act: Option<Act>,
        /// Set if the node had no room for it.
        #[serde(default)]
        pub retry_after_seconds: Option<u32>,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Content {
        Text { text: String },
        /// `data` is base64.
        Image { data: String, media_type: String },
    }

    /// An action, as the journal keeps it. The node has taken secrets out of all of it.
    #[derive(Default)]
    pub struct Act {
        /// One line, such as `Click button “Save”`.
        pub summary: String,
        /// Enough to repeat it, unless it is `redacted`.
        #[ts(type = "unknown")]
        pub arguments: Value,
        /// Whether anything was left out of `arguments`.
        pub redacted: bool,
        /// The page that it was done on, without query values.
        pub url: Option<String>,
        pub target: Option<Target>,
        pub class: Option<Destructive>,
    }

    /// Masked JPEG files, in base64.
    #[derive(Default)]
    pub struct Frames {
        pub before: Option<String>,
        pub after: Option<String>,
    }
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize, ts_rs::TS, utoipa::ToSchema)]
pub struct Hidden(pub String);

impl std::fmt::Debug for Hidden {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("…")
    }
}

impl Answer {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text { text: text.into() }], ..Self::default() }
    }

    /// `detail` names the cause and the way out.
    pub fn refusal(code: ToolCode, detail: impl std::fmt::Display) -> Self {
        Self { code: Some(code), ..Self::text(format!("{code}: {detail}")) }
    }

    pub fn no_room(detail: String) -> Self {
        let retry_after_seconds = Some(crate::limits::RETRY_AFTER_SECONDS);
        Self { retry_after_seconds, ..Self::refusal(ToolCode::Busy, detail) }
    }

    pub fn paused() -> Self {
        let detail = "Paused: a person has control of this computer. Wait until they hand it \
                      back, then look again before you act. request_takeover waits for that.";
        Self::refusal(ToolCode::Paused, detail)
    }
}

impl Call {
    /// The error names the argument, and never repeats a value.
    pub fn arguments<T: serde::de::DeserializeOwned>(&self) -> Result<T, Box<Answer>> {
        T::deserialize(&self.arguments).map_err(|error| {
            let schema = super::find(&self.tool).map(super::Tool::schema).unwrap_or_default();
            let required =
                |name: &str| schema["required"].as_array()?.iter().find(|it| *it == name);
            let takes = schema["properties"].as_object().into_iter().flatten().map(|(name, it)| {
                let optional = if required(name).is_some() { "" } else { "?" };
                format!("{name}{optional}: {}", it["type"].as_str().unwrap_or("any"))
            });
            let (cause, takes) = (error.to_string(), takes.collect::<Vec<_>>().join(", "));
            let cause = match cause.split_once('"').zip(cause.rsplit_once('"')) {
                Some(((before, _), (_, after))) => format!("{}{after}", before.trim_end()),
                None => cause,
            };
            let cause: String = cause.chars().take(300).collect();
            let detail = format!("{cause}. {} takes {{{takes}}}.", self.tool);
            Box::new(Answer::refusal(ToolCode::BadArguments, detail))
        })
    }
}
