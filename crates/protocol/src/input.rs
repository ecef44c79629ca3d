//! What the controller does to the browser, and what the browser needs the controller to see.
//!
//! Any of these may hold what a person typed: never log one, not even with `Debug`.

/// Text in one [`Input::Text`], address or answer, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 4096;

/// Bits of `modifiers`, as CDP has them.
pub const ALT: u8 = 1;
pub const CONTROL: u8 = 2;
pub const META: u8 = 4;
pub const SHIFT: u8 = 8;

crate::wire! {
    /// `x` and `y` are fractions of the picture, 0 to 1, so they hold at any quality and size.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Input {
        Move { x: f64, y: f64, modifiers: u8 },
        /// `clicks` is 2 for the second press of a double click.
        Button { x: f64, y: f64, button: Button, down: bool, clicks: u8, modifiers: u8 },
        /// `dx` and `dy` are in CSS pixels.
        Wheel { x: f64, y: f64, dx: f64, dy: f64, modifiers: u8 },
        /// Fields are as in the viewer's `KeyboardEvent`. `text` is what the press types. `mac` is
        /// whether the viewer's shortcuts use Command, which the node maps to its own.
        Key {
            down: bool,
            key: String,
            code: String,
            key_code: u16,
            location: u8,
            repeat: bool,
            modifiers: u8,
            text: Option<String>,
            mac: bool,
        },
        /// Text from an input method or a dead key, or from "Type text…", which is `secret`.
        Text { text: String, secret: bool },
        /// The viewer lost the focus: lifts every key and button.
        LetGo,
        /// As typed in the address bar; the scheme may be missing.
        Navigate { url: String },
        Back,
        Forward,
        Reload,
        NewTab,
        SelectTab { id: String },
        CloseTab { id: String },
        /// Answers the [`Prompt`] or [`Dialog`] with this id. A late answer is ignored.
        Answer { id: u32, answer: Answer },
    }

    #[derive(Copy, Eq, Hash)]
    #[serde(rename_all = "kebab-case")]
    pub enum Button {
        Left,
        Middle,
        Right,
        Back,
        Forward,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Answer {
        Cancel,
        /// OK in a dialog, with a prompt's text; or a picker's value.
        Accept { text: Option<String> },
        /// An index into a list's choices.
        Choose { index: u32 },
        /// Paths as the chooser listed them.
        Files { paths: Vec<String> },
        SignIn { username: String, password: String },
    }

    /// A page's own dialog. Every viewer is shown it, since it stops the picture.
    #[derive(Eq)]
    pub struct Dialog {
        pub id: u32,
        pub kind: DialogKind,
        pub origin: String,
        pub message: String,
        pub default_text: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "lowercase")]
    pub enum DialogKind {
        Alert,
        Confirm,
        Prompt,
        BeforeUnload,
    }

    /// Part of the browser that the screencast leaves out, for the controller's page to draw.
    pub struct Prompt {
        pub id: u32,
        /// The control that opened it, in fractions of the picture.
        pub anchor: Option<Rect>,
        pub kind: PromptKind,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum PromptKind {
        /// A `<select>`. With `suggestions` it is a datalist, and typing still goes to the page.
        List { choices: Vec<Choice>, selected: Option<u32>, suggestions: bool },
        /// `input` is the `type` of a date, time or colour input.
        Picker { input: String, value: String, min: String, max: String, step: String },
        /// The agent's files, newest first. `more` is true if some were left out.
        Files { files: Vec<File>, multiple: bool, more: bool },
        /// HTTP authentication.
        SignIn { origin: String, realm: String },
    }

    pub struct Choice {
        pub label: String,
        pub group: Option<String>,
        pub disabled: bool,
    }

    pub struct File {
        /// Relative to the agent's file root.
        pub path: String,
        #[ts(type = "number")]
        pub bytes: u64,
    }

    #[derive(Copy)]
    pub struct Rect {
        pub x: f64,
        pub y: f64,
        pub width: f64,
        pub height: f64,
    }

    /// The browser's frame around the page, for the controller's address bar and tab list.
    #[derive(Default, Eq)]
    pub struct Toolbar {
        /// In the order that they were opened.
        pub tabs: Vec<Tab>,
        /// The id of the tab in view, and its whole address.
        pub current: String,
        pub url: String,
        pub can_go_back: bool,
        pub can_go_forward: bool,
        pub loading: bool,
        /// The tab is in a context that is not saved in the profile, so a sign-in will not last.
        pub temporary: bool,
    }

    #[derive(Eq)]
    pub struct Tab {
        pub id: String,
        pub title: String,
    }
}

crate::closed_set! {
    /// Something that the controller should be told.
    Hint {
        /// The page asked for a passkey, and was told that there is none.
        Passkey = "passkey",
        /// The address is malformed, or one that the node does not open.
        AddressRefused = "address-refused",
        TextTooLong = "text-too-long",
    }
}
