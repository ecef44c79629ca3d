//! What a person did in an agent's browser, as a node records it.
//!
//! A node holds the steps until the demonstration or the take-over is over, since a value can turn
//! out to be a secret after it was typed. It then dials [`CAPTURE_PATH`], and sends one [`Capture`]
//! as text and a binary frame for each thumbnail, in order. The server answers [`STORED`].

use std::time::Duration;

use crate::DemonstrationId;
use crate::control::Grant;

pub const CAPTURE_PATH: &str = "/api/v1/node/captures";
/// The text frame after which a node forgets a capture. A capture that comes twice is stored once.
pub const STORED: &str = "stored";
pub const MAX_CAPTURE_BYTES: usize = 2 << 20;
pub const MAX_STEPS: usize = 200;
pub const MAX_DURATION: Duration = Duration::from_secs(15 * 60);
pub const MAX_THUMBNAILS: usize = 60;
/// One JPEG.
pub const MAX_THUMBNAIL_BYTES: usize = 200_000;
/// A typed value, a name, or a choice.
pub const MAX_VALUE_CHARS: usize = 200;
/// An address, or one selector.
pub const MAX_ADDRESS_CHARS: usize = 500;
/// Frames within frames around a target.
pub const MAX_FRAME_DEPTH: usize = 8;

crate::closed_set! {
    StepKind {
        /// The person opened an address, went back, reloaded, or changed tab. A page that follows
        /// from a click is no step.
        Navigate = "navigate",
        Click = "click",
        Type = "type",
        Press = "press",
        Scroll = "scroll",
        Select = "select",
        Upload = "upload",
        /// The person waited for a page, such as the one that their last act opened.
        Wait = "wait",
    }
}

crate::closed_set! {
    /// Why a step's value is left out.
    Redaction {
        /// The field is for a credential.
        Credential = "credential",
        /// It was pasted, or sent with "Type text…".
        Pasted = "pasted",
        /// It looks like a key, a token or a card number, or holds a secret typed elsewhere.
        Scanner = "scanner",
    }
}

crate::closed_set! {
    /// What a person does to the demonstration that they are recording.
    TeachOrder {
        Pause = "pause",
        Resume = "resume",
        Finish = "finish",
        Discard = "discard",
    }
}

crate::wire! {
    #[derive(Eq)]
    pub struct Step {
        pub kind: StepKind,
        /// From the start of the capture.
        pub at_ms: u32,
        /// The page's address, or for `navigate` and `wait` the one arrived at. Query values are
        /// left out.
        pub url: String,
        /// Tabs are numbered from 0, in the order of their first step.
        pub tab: u32,
        pub target: Option<Target>,
        /// By kind: the text typed, the key pressed (`Enter`, `Control+s`), the label chosen, the
        /// files' names, `up`, `down`, `left` or `right`, or the title of the page arrived at. A
        /// click that sets a checkbox has `checked` or `unchecked`.
        pub value: Option<String>,
        /// Set when `value` is left out.
        pub redacted: Option<Redaction>,
        /// Whether a secret was also taken out of its address, name or selector.
        pub scrubbed: bool,
        pub thumbnail: bool,
    }

    /// The control that a step acts on.
    #[derive(Eq)]
    pub struct Target {
        /// Its ARIA role. A browser's own question has `dialog` and no selector.
        pub role: String,
        /// Its accessible name.
        pub name: String,
        /// CSS, with ` >> ` where it enters a shadow root.
        pub selector: String,
        /// The selectors of the frames around it, outermost first.
        pub frames: Vec<String>,
    }

    /// The steps of one demonstration or, without one, of one span of control.
    pub struct Capture {
        pub grant: Grant,
        pub demonstration: Option<DemonstrationId>,
        pub steps: Vec<Step>,
        /// Without the pauses.
        pub duration_ms: u32,
    }

    /// How far a demonstration has come.
    #[derive(Copy, Eq, Default)]
    pub struct Progress {
        pub steps: u32,
        /// Steps whose value is left out.
        pub secrets: u32,
    }
}
