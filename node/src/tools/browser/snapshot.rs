//! An observation: the outline of a tab and its frames as text, and the element behind each ref.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::WhilePaused;
use deskside_protocol::tools::call::ToolCode;
use deskside_redact::{HIDDEN, Known};
use futures_util::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::client::{Client, gone};
use super::document::{Document, Element, Field, Place};
use super::{Outcome, refusal};
use crate::browser::Browser;

/// About 10,000 tokens.
const PART_BYTES: usize = 40_000;
const MAX_BYTES: usize = 2 << 20;
const MAX_FRAMES: usize = 32;
const MAX_INDENT: usize = 24;
const MAX_URL_CHARS: usize = 200;
/// For all of a tab's frames, so that a busy one does not hold up the rest for long.
const FRAMES_WITHIN: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Outline {
    url: String,
    title: String,
    lines: Vec<Line>,
    is_cut: bool,
}

#[derive(Deserialize)]
struct Line {
    depth: usize,
    text: String,
    element: Option<u32>,
    field: Option<Field>,
    url: Option<String>,
    #[serde(default)]
    is_frame: bool,
}

pub struct Observation {
    pub number: u32,
    pub tab: String,
    /// With no secret in it, like `text`.
    pub place: Place,
    /// The address as it was, to tell a navigation by.
    pub url: String,
    pub text: String,
    /// The tab's first.
    pub documents: Vec<Arc<Document>>,
    pub elements: Vec<Element>,
    /// What the credential fields held, which the page may repeat.
    pub credentials: Known,
    /// It has changed if a person has taken over since.
    pub control: watch::Receiver<Option<WhilePaused>>,
}

struct Writer {
    number: u32,
    text: String,
    documents: Vec<Arc<Document>>,
    elements: Vec<Element>,
    credentials: Known,
    frames_until: Instant,
    is_cut: bool,
}

impl Observation {
    pub async fn take(browser: &Browser, client: &Client, tab: &str, number: u32) -> Outcome<Self> {
        let control = browser.paused.subscribe();
        let document = Document::of_tab(client, tab).await?;
        let outline: Outline = document.ask("outline", json!([])).await?;
        let (url, title) = (outline.url.clone(), outline.title.clone());
        let (text, documents, elements, credentials) = Default::default();
        let frames_until = Instant::now() + FRAMES_WITHIN;
        let mut writer =
            Writer { number, text, documents, elements, credentials, frames_until, is_cut: false };
        writer.write(document, outline, 0).await;
        let Writer { mut text, documents, elements, credentials, is_cut, .. } = writer;
        if is_cut {
            text.push_str("[The page goes on, beyond what a snapshot can hold.]\n");
        }
        let (known, tab) = (browser.secrets.borrow().clone(), tab.to_owned());
        let hiding = tokio::task::spawn_blocking(move || {
            let hide = |text: String| {
                let text = known.hide(&text).unwrap_or(text);
                credentials.hide(&text).unwrap_or(text)
            };
            let place = Place { url: hide(deskside_redact::url(&url)), title: hide(title) };
            let text = hide(text);
            Self { number, tab, place, url, text, documents, elements, credentials, control }
        });
        hiding.await.map_err(|_| gone())
    }

    /// Counted from 1.
    pub fn part(&self, part: usize) -> Outcome<String> {
        let (parts, Place { url, title }, number) = (parts(&self.text), &self.place, self.number);
        let count = parts.len();
        let Some(text) = part.checked_sub(1).and_then(|at| parts.get(at)) else {
            let detail = format!("Snapshot s{number} has the parts 1 to {count}.");
            return Err(refusal(ToolCode::BadArguments, detail));
        };
        let mut text = format!("Snapshot s{number}: {title:?} {url}\n{text}");
        if part < count {
            let next = part + 1;
            let _ = write!(
                text,
                "[Part {part} of {count}. browser_snapshot {{\"part\":{next}}} has more.]"
            );
        }
        Ok(text)
    }
}

impl Writer {
    fn write(
        &mut self,
        document: Arc<Document>,
        outline: Outline,
        above: usize,
    ) -> BoxFuture<'_, ()> {
        async move {
            self.documents.push(document.clone());
            self.is_cut |= outline.is_cut;
            for line in outline.lines {
                if self.text.len() > MAX_BYTES {
                    self.is_cut = true;
                    return;
                }
                let depth = above + line.depth;
                let element =
                    line.element.map(|index| Element { document: document.clone(), index });
                self.elements.extend(element.clone());
                self.line(&line, depth);
                if let Some(frame) = element.filter(|_| line.is_frame) {
                    self.frame(frame, depth + 1).await;
                }
            }
        }
        .boxed()
    }

    fn line(&mut self, line: &Line, depth: usize) {
        let (text, indent) = (&mut self.text, depth.min(MAX_INDENT));
        let _ = write!(text, "{:indent$}{}", "", line.text);
        if line.element.is_some() {
            let _ = write!(text, " [ref=s{}e{}]", self.number, self.elements.len());
        }
        if let Some(url) = line.url.as_ref().filter(|url| url.chars().count() <= MAX_URL_CHARS) {
            let _ = write!(text, " {}", deskside_redact::url(url));
        }
        match line.field.as_ref().filter(|field| !field.value.is_empty()) {
            Some(field) if field.is_credential() => {
                self.credentials.add(&field.value);
                let _ = write!(text, ": {HIDDEN}");
            }
            Some(field) => drop(write!(text, ": {}", json!(field.value))),
            None => {}
        }
        text.push('\n');
    }

    async fn frame(&mut self, frame: Element, depth: usize) {
        let reading = async {
            let document = frame.content().await.ok()?;
            let outline: Outline = document.ask("outline", json!([])).await.ok()?;
            Some((document, outline))
        };
        let has_room = self.documents.len() <= MAX_FRAMES && Instant::now() < self.frames_until;
        let read = match has_room {
            true => timeout_at(self.frames_until, reading).await.ok().flatten(),
            false => None,
        };
        match read {
            Some((document, outline)) => self.write(document, outline, depth).await,
            None => {
                let indent = depth.min(MAX_INDENT);
                let _ = writeln!(self.text, "{:indent$}[This frame was not read.]", "");
            }
        }
    }
}

/// Cut at the ends of lines, where there are any. There is always one.
fn parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while text.len() > PART_BYTES {
        let most = text.floor_char_boundary(PART_BYTES);
        let (part, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |end| end + 1));
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

/// The numbers in `s3` or `s3e12`.
pub fn citation(text: &str) -> Option<(u32, Option<usize>)> {
    let text = text.strip_prefix('s')?;
    match text.split_once('e') {
        Some((number, element)) => Some((number.parse().ok()?, Some(element.parse().ok()?))),
        None => Some((text.parse().ok()?, None)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_snapshot_are_bounded_and_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(7);
        for longest in [1, 300, 3 * PART_BYTES] {
            let line = |_| "é".repeat(random.usize(..longest)) + "\n";
            let text: String = (0..200_000 / (longest + 100)).map(line).collect();
            let parts = parts(&text);
            assert!(parts.iter().all(|part| part.len() <= PART_BYTES));
            assert!(longest > PART_BYTES || parts.iter().all(|part| part.ends_with('\n')));
            assert_eq!(parts.concat(), text);
        }
    }

    #[test]
    fn a_ref_names_its_snapshot() {
        assert_eq!(citation("s3e12"), Some((3, Some(12))));
        assert_eq!(citation("s3"), Some((3, None)));
        assert!(["", "e12", "s", "s3e", "s3e1e2", "s-1"].iter().all(|it| citation(it).is_none()));
    }
}
