//! What the recorder is told. None of it has `Debug`, since any of it may hold a secret.

use std::sync::{Arc, OnceLock};

use deskside_redact::{Field, is_credential_name};
use serde::Deserialize;
use tokio::time::Instant;

pub enum Note {
    /// `at` is when its input was sent. `url` is the page's, if the act knows it.
    Act {
        at: Instant,
        tab: String,
        url: Option<String>,
        act: Act,
    },
    /// The tab in view, or its address, has changed.
    Arrived {
        tab: String,
        url: String,
        is_new_document: bool,
    },
    Titled(String),
    /// What a credential field holds so far.
    Secret(String),
    /// This text from "Type text…" is about to be typed.
    Pasting(String),
}

#[derive(Clone)]
pub enum Act {
    /// To this address, or to wherever the browser next arrives.
    Go(Option<String>),
    Click(Control, Option<String>),
    Type(Typed),
    Press(Option<Control>, String),
    Scroll(Option<Control>, String),
    Select(Control, String),
    /// Files with these names were chosen.
    Upload(String),
    /// This field took them. One that is in no document never says so.
    Attach(Control),
    /// The Tab key. It is no step, since the next step names its own control.
    Tab,
}

/// One keystroke or paste.
#[derive(Clone, Default, Deserialize)]
pub struct Typed {
    pub control: Control,
    /// What the field now holds. `None` if the key went to something that is no field.
    pub value: Option<String>,
    /// What the key typed. Empty if it deleted.
    pub data: String,
    pub pasted: Option<Box<str>>,
    /// The field takes one character.
    pub is_box: bool,
    #[serde(skip)]
    pub is_credential: bool,
}

impl Typed {
    pub fn whole(control: Control, value: &str, is_credential: bool) -> Self {
        Self { control, value: Some(value.into()), is_credential, ..Self::default() }
    }
}

#[derive(Clone, Default, Deserialize)]
pub struct Locator {
    pub selector: String,
    /// By position alone, for when `selector` holds a secret.
    pub path: String,
}

#[derive(Clone, Default, Deserialize)]
pub struct Control {
    pub role: String,
    pub name: String,
    #[serde(flatten)]
    pub locator: Locator,
    #[serde(skip)]
    pub document: Document,
    pub hints: Option<Box<Hints>>,
}

/// What a page says about a list, besides its accessible name.
#[derive(Clone, Default, Deserialize)]
pub struct Hints {
    pub autocomplete: String,
    pub names: Vec<String>,
}

impl Control {
    pub fn is_credential(&self) -> bool {
        let is_hinted = |Hints { autocomplete, names }: &Hints| {
            Field { input_type: "", autocomplete, names }.is_credential()
        };
        is_credential_name(&self.name) || self.hints.as_deref().is_some_and(is_hinted)
    }

    /// One of the browser's own questions.
    pub fn question(name: &str) -> Self {
        let control = Self { role: "dialog".into(), name: name.into(), ..Self::default() };
        control.document.set_frames(Vec::new());
        control
    }

    /// By selector, since a page may replace a field while it is typed in.
    pub fn is(&self, other: &Self) -> bool {
        self.document.is(&other.document) && self.locator.selector == other.locator.selector
    }
}

/// Stands for one document. The frames around it may be found only after its first step.
#[derive(Clone, Default)]
pub struct Document(Arc<OnceLock<Vec<Locator>>>);

impl Document {
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn set_frames(&self, frames: Vec<Locator>) {
        let _ = self.0.set(frames);
    }

    /// A frame that went before it could be named is just a frame.
    pub fn frames(&self) -> Vec<Locator> {
        let any = || vec![Locator { selector: "iframe".into(), path: "iframe".into() }];
        self.0.get().cloned().unwrap_or_else(any)
    }
}
