//! The files tools and their arguments.

use super::Tool;

pub const TOOLS: &[Tool] = &[];
