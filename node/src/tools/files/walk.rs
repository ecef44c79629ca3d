//! Lists and searches folders, in the order of their names, never through a link.

use std::fmt::Write;
use std::io::Read;
use std::time::{Duration, Instant};

use cap_std::fs::Metadata;
use deskside_protocol::tools::call::Answer;
use deskside_protocol::tools::files::{List, Search};
use regex::bytes::RegexBuilder;

use super::{MAX_RESULT_BYTES, bad_pattern, failed, inside};
use crate::files::{DRAFT, Root};
use crate::tools::Refused;

const MAX_LISTED: usize = 500;
const MAX_MATCHES: usize = 200;
const MAX_MATCH_BYTES: usize = 300;
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
const MAX_VISITED: usize = 100_000;
const WALK_WITHIN: Duration = Duration::from_secs(10);
/// Entered only when they are named.
const SHUNNED: [&str; 2] = [".git", "node_modules"];

/// Depth first.
struct Walk<'a> {
    root: &'a Root,
    /// Each with the levels that may be entered from it. The last is next.
    waiting: Vec<(String, Metadata, usize)>,
    found: usize,
    until: Instant,
    is_cut: bool,
}

impl<'a> Walk<'a> {
    fn new(root: &'a Root, path: Option<&str>, depth: usize) -> Result<Self, Refused> {
        let path = inside(root, path.unwrap_or_default())?;
        let (metadata, until) = (root.dir.metadata(&path).map_err(failed)?, Instant::now());
        let mut walk =
            Self { root, waiting: Vec::new(), found: 0, until: until + WALK_WITHIN, is_cut: false };
        if metadata.is_dir() {
            walk.enter(&path, depth).map_err(failed)?;
        } else {
            walk.waiting.push((path, metadata, 0));
        }
        Ok(walk)
    }

    fn enter(&mut self, folder: &str, depth: usize) -> std::io::Result<()> {
        let before = self.waiting.len();
        for entry in self.root.dir.read_dir(folder)?.flatten() {
            self.found += 1;
            if self.found > MAX_VISITED {
                self.is_cut = true;
                break;
            }
            if let (Ok(name), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata())
                && !name.starts_with(DRAFT)
            {
                let depth = if SHUNNED.contains(&name.as_str()) { 0 } else { depth - 1 };
                let path = if folder == "." { name } else { format!("{folder}/{name}") };
                self.waiting.push((path, metadata, depth));
            }
        }
        self.waiting[before..].sort_by(|a, b| b.0.cmp(&a.0));
        Ok(())
    }

    fn close(&self, mut text: String, if_empty: &str) -> Answer {
        if self.is_cut {
            text.push_str("[Cut: there is too much to go through. Name a smaller folder.]");
        }
        Answer::text(if text.is_empty() { if_empty } else { text.trim_end() })
    }
}

impl Iterator for Walk<'_> {
    type Item = (String, Metadata);

    fn next(&mut self) -> Option<Self::Item> {
        let (path, metadata, depth) = self.waiting.pop()?;
        if Instant::now() > self.until {
            self.is_cut = true;
            return None;
        }
        if metadata.is_dir() && depth > 0 {
            // A folder that cannot be read is still listed.
            let _ = self.enter(&path, depth);
        }
        Some((path, metadata))
    }
}

pub fn list(root: &Root, asked: &List) -> Result<Answer, Refused> {
    let mut walk = Walk::new(root, asked.path.as_deref(), asked.depth.unwrap_or(1).max(1))?;
    let (mut text, offset) = (String::new(), asked.offset.unwrap_or(0));
    for (index, (path, metadata)) in walk.by_ref().enumerate().skip(offset) {
        if index - offset >= MAX_LISTED || text.len() >= MAX_RESULT_BYTES {
            let _ = writeln!(text, "[Cut: there is more. List on with offset {index}.]");
            break;
        }
        let _ = match metadata {
            folder if folder.is_dir() => writeln!(text, "{path}/"),
            file if file.is_file() => writeln!(text, "{path}\t{} bytes", file.len()),
            link if link.is_symlink() => writeln!(text, "{path}\tlink"),
            _ => writeln!(text, "{path}\tspecial file"),
        };
    }
    Ok(walk.close(text, if offset == 0 { "The folder is empty." } else { "There is no more." }))
}

pub fn search(root: &Root, asked: &Search) -> Result<Answer, Refused> {
    let mut pattern = RegexBuilder::new(&asked.pattern);
    pattern.case_insensitive(asked.ignore_case == Some(true)).multi_line(true).crlf(true);
    let pattern = pattern.build().map_err(bad_pattern)?;
    let glob =
        regex::Regex::new(&glob(asked.glob.as_deref().unwrap_or("*"))).map_err(bad_pattern)?;
    let mut walk = Walk::new(root, asked.path.as_deref(), usize::MAX)?;
    let (mut text, offset) = (String::new(), asked.offset.unwrap_or(0));
    let (mut matches, mut partly) = (0, Vec::new());
    'files: for (path, _) in walk.by_ref().filter(|(path, it)| it.is_file() && glob.is_match(path))
    {
        let (Ok((file, size)), mut bytes) = (root.read(&path), Vec::new()) else { continue };
        let read = file.take(MAX_SEARCHED_BYTES).read_to_end(&mut bytes);
        if read.is_err() || memchr::memchr(0, &bytes).is_some() {
            continue;
        }
        partly.extend((size > MAX_SEARCHED_BYTES).then(|| path.clone()));
        if !pattern.is_match(&bytes) {
            continue;
        }
        for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let Some(found) = pattern.find(line) else { continue };
            if matches >= offset {
                if matches - offset >= MAX_MATCHES || text.len() >= MAX_RESULT_BYTES {
                    let _ =
                        writeln!(text, "[Cut: there is more. Search on with offset {matches}.]");
                    break 'files;
                }
                let _ = writeln!(text, "{path}:{}:{}", index + 1, around(line, found.start()));
            }
            matches += 1;
        }
    }
    if let Some(first) = partly.first() {
        let _ = writeln!(
            text,
            "[Cut: {} file(s), such as {first}, were searched only to 16 MiB. Use grep for the rest.]",
            partly.len()
        );
    }
    Ok(walk.close(text, "Nothing matches."))
}

fn around(line: &[u8], at: usize) -> String {
    let start =
        at.saturating_sub(MAX_MATCH_BYTES / 3).min(line.len().saturating_sub(MAX_MATCH_BYTES));
    let end = line.len().min(start + MAX_MATCH_BYTES);
    let [before, after] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after}", String::from_utf8_lossy(&line[start..end]).trim_end())
}

/// A regular expression for the paths that end as the glob says.
fn glob(glob: &str) -> String {
    let swaps =
        [(r"\*\*/", "(.+/)?"), (r"\*\*", ".+"), (r"\*", "[^/]*"), (r"\?", "[^/]"), (r"\{", "(")];
    let mut body = swaps.iter().fold(regex::escape(glob), |it, (from, to)| it.replace(from, to));
    if glob.contains('{') {
        body = body.replace(r"\}", ")").replace(',', "|");
    }
    format!("(^|/){body}$")
}
