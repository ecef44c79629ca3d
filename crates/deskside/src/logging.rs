//! Logs, on standard error.

use std::io::{IsTerminal, stderr};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::settings::LogFormat;

pub fn start(level: Level, format: LogFormat) {
    // Below `warn`, libraries log whole messages and packets, which hold tokens and typed text.
    let filter = Targets::new().with_default(level.min(Level::WARN)).with_target("deskside", level);
    let logs = tracing_subscriber::registry().with(filter);
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).log_internal_errors(false);
    let coloured = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    match format {
        LogFormat::Text => logs.with(lines.with_ansi(coloured)).init(),
        LogFormat::Json => logs.with(lines.json().flatten_event(true)).init(),
    }
}
