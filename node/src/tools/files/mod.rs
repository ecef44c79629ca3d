//! The files tools. Every path is resolved from the file root's handle, and so stays inside.

mod edit;
mod read;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskside_protocol::ProblemCode;
use deskside_protocol::tools::call::{Answer, Call, ToolCode};
use deskside_protocol::tools::files::{EDIT, LIST, READ};

use super::{Begun, Computer, Refused, refused};
use crate::files::{Refusal, Root};

/// Of one result's text.
const MAX_RESULT_BYTES: usize = 48 << 10;

#[derive(Default)]
pub struct Memory {
    /// Two edits of one file at once would lose one of them.
    editing: Arc<tokio::sync::Mutex<()>>,
}

pub(super) async fn call(
    computer: &Computer,
    call: &Call,
    begun: &Begun,
) -> Result<Answer, Refused> {
    match call.tool.as_str() {
        EDIT => edit::edit(computer, call, begun).await,
        READ => {
            let arguments = call.arguments()?;
            in_root(computer, move |root| read::read(root, &arguments)).await
        }
        LIST => {
            let arguments = call.arguments()?;
            in_root(computer, move |root| walk::list(root, &arguments)).await
        }
        _ => {
            let arguments = call.arguments()?;
            in_root(computer, move |root| walk::search(root, &arguments)).await
        }
    }
}

pub async fn in_root<T: Send + 'static>(
    computer: &Computer,
    work: impl FnOnce(&Root) -> Result<T, Refused> + Send + 'static,
) -> Result<T, Refused> {
    let (config, agent) = (computer.config.clone(), computer.agent);
    let working = tokio::task::spawn_blocking(move || {
        let mut root = Root::of(&config, agent)?;
        // As the agent knows it, which may be by way of a link.
        root.path = config.file_root(agent);
        work(&root)
    });
    working.await.map_err(|_| refused(ToolCode::Failed, "That broke off. Try again."))?
}

/// From the root, without `..`. The root itself is `.`.
pub fn inside(root: &Root, path: &str) -> Result<String, Refused> {
    let relative = match Path::new(path).strip_prefix(&root.path) {
        Ok(rest) => rest.to_str().unwrap_or_default(),
        Err(_) if Path::new(path).has_root() => return Err(outside()),
        Err(_) if path == "~" => "",
        Err(_) => path.strip_prefix("~/").unwrap_or(path),
    };
    let mut names = Vec::new();
    for name in relative.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." {
            names.pop().ok_or_else(outside)?;
        } else {
            names.push(name);
        }
    }
    let path = if names.is_empty() { ".".to_owned() } else { names.join("/") };
    deskside_protocol::files::names(&path).map_err(|why| refused(ToolCode::BadArguments, why))?;
    Ok(path)
}

/// The whole path of a folder in the root.
pub fn folder(root: &Root, path: &str) -> Result<PathBuf, Refused> {
    let path = inside(root, path)?;
    if !root.dir.metadata(&path).map_err(failed)?.is_dir() {
        return Err(refused(ToolCode::BadArguments, "That is not a folder. Name one."));
    }
    Ok(if path == "." { root.path.clone() } else { root.path.join(path) })
}

pub fn bad_pattern(error: regex::Error) -> Refused {
    let error = error.to_string();
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    let detail = format!("pattern is no regular expression: {cause}. Put \\ before ( [ * + ? or .");
    refused(ToolCode::BadArguments, detail)
}

fn outside() -> Refused {
    let detail = "That path leads out of your folder, or through a link with an absolute target. \
                  Give a path within the folder, as in downloads/a.pdf.";
    refused(ToolCode::OutsideRoot, detail)
}

fn failed(error: std::io::Error) -> Refused {
    Refusal::from(error).into()
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal.code {
            _ if refusal.is_escape => return outside(),
            ProblemCode::NotFound => ToolCode::NotFound,
            ProblemCode::BadRequest => ToolCode::BadArguments,
            _ => ToolCode::Failed,
        };
        refused(code, refusal.detail)
    }
}
