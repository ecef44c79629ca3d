//! The terminal tools and their arguments. A session's number is its terminal's id.

use serde::Deserialize;
use utoipa::ToSchema;

use super::files::Nothing;
use super::{AccessLevel, Part, Tool, arguments};

pub const EXEC_COMMAND: &str = "exec_command";
pub const WRITE_STDIN: &str = "write_stdin";
pub const LIST_SESSIONS: &str = "list_sessions";
pub const READ_SCREEN: &str = "read_screen";
pub const WAIT_FOR_OUTPUT: &str = "wait_for_output";
pub const END_SESSION: &str = "end_session";

const LOOKS: Tool = Tool {
    name: LIST_SESSIONS,
    description: "List your running commands, and the last that ended.",
    level: AccessLevel::Terminal,
    parts: &[Part::Terminal],
    acts: false,
    arguments: arguments::<Nothing>,
};

pub const TOOLS: &[Tool] = &[
    Tool {
        name: EXEC_COMMAND,
        description: "Run a shell command in your folder, as a numbered session. Returns when it \
                      exits, asks something or `yield_ms` is over; it then runs on. Its /tmp and \
                      its background jobs end with it, so give a server a session of its own, \
                      without &.",
        acts: true,
        arguments: arguments::<ExecCommand>,
        ..LOOKS
    },
    Tool {
        name: WRITE_STDIN,
        description: "Type into a running session, and get its new output. \\n is Enter, \\u0003 \
                      interrupts and \\u0004 ends the input.",
        acts: true,
        arguments: arguments::<WriteStdin>,
        ..LOOKS
    },
    LOOKS,
    Tool {
        name: READ_SCREEN,
        description: "What a session's screen shows now, for a full-screen program.",
        arguments: arguments::<ReadScreen>,
        ..LOOKS
    },
    Tool {
        name: WAIT_FOR_OUTPUT,
        description: "Wait until a session prints `pattern` or exits, and get its new output.",
        arguments: arguments::<WaitForOutput>,
        ..LOOKS
    },
    Tool {
        name: END_SESSION,
        description: "End a session, or all of a group, with every process that they started.",
        acts: true,
        arguments: arguments::<EndSession>,
        ..LOOKS
    },
];

crate::closed_set! {
    Lane {
        Exec = "exec",
        Pty = "pty",
        Auto = "auto",
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExecCommand {
    pub cmd: String,
    /// A folder within yours
    pub workdir: Option<String>,
    /// exec has pipes and pty a terminal. auto, the default, takes pty where one is needed
    #[schema(inline)]
    pub lane: Option<Lane>,
    /// Type it into a new shell that stays open for more
    pub persistent: Option<bool>,
    /// Type it into this open pty session
    pub session: Option<u32>,
    /// A word, for ending sessions together
    pub group: Option<String>,
    /// 10000 by default
    pub yield_ms: Option<u64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteStdin {
    pub session: u32,
    pub chars: String,
    /// The longest wait for output; 3000 by default
    pub yield_ms: Option<u64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadScreen {
    pub session: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitForOutput {
    pub session: u32,
    /// A regular expression, sought in the output since you last typed or matched
    pub pattern: Option<String>,
    /// 30000 by default
    pub timeout_ms: Option<u64>,
    /// Read again from this byte on. With no pattern it does not wait
    pub from: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EndSession {
    pub session: Option<u32>,
    pub group: Option<String>,
}
