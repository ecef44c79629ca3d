//! The browser tools and their arguments.

use super::Tool;

pub const TOOLS: &[Tool] = &[];
