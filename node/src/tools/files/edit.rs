//! Changes a file by writing a new one beside it, which then takes its place.

use std::fs::Permissions;
use std::io::{ErrorKind, Read, Write};

use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::{Answer, Call, ToolCode};
use deskside_protocol::tools::files::Edit;
use deskside_redact::HIDDEN;

use super::{failed, in_root, inside};
use crate::files::Root;
use crate::overload::{disk_left, disk_refusal};
use crate::tools::{Begun, Computer, Refused, refused};

const MAX_EDITED_BYTES: usize = 16 << 20;

struct Plan {
    /// With links followed, so that an edit does not replace one.
    path: String,
    bytes: Vec<u8>,
    /// Of the file that is there.
    permissions: Option<Permissions>,
    overwrites: bool,
    report: String,
}

pub(in crate::tools) async fn edit(
    computer: &Computer,
    call: &Call,
    begun: &Begun,
) -> Result<Answer, Refused> {
    let asked: Edit = call.arguments()?;
    let verb = if asked.content.is_some() { "Write" } else { "Edit" };
    let summary = format!("{verb} {}", asked.path);
    let editing = computer.memory.files.editing.clone().lock_owned().await;
    let plan = in_root(computer, move |root| plan(root, asked)).await;
    let class = plan.as_ref().is_ok_and(|it| it.overwrites).then_some(Destructive::Overwrite);
    begun.begin(call, computer.describe(call, &summary, class.as_slice()))?;
    let plan = plan?;
    if call.repeat.as_ref().is_some_and(|first| first.class.is_none()) && plan.overwrites {
        let detail = "The file was new the first time, and now it exists. Remove it, then replay.";
        return Err(refused(ToolCode::Failed, detail));
    }
    if plan.bytes.len() as u64 > disk_left(&computer.config, computer.agent).await {
        return Err(refused(ToolCode::TooLarge, disk_refusal(&computer.config)));
    }
    in_root(computer, move |root| {
        let _editing = editing;
        let (draft, mut file) = root.draft(&plan.path)?;
        file.write_all(&plan.bytes).map_err(failed)?;
        plan.permissions.map_or(Ok(()), |it| file.set_permissions(it)).map_err(failed)?;
        file.sync_data().map_err(failed)?;
        draft.commit()?;
        Ok(Answer::text(plan.report))
    })
    .await
}

fn plan(root: &Root, asked: Edit) -> Result<Plan, Refused> {
    let named = inside(root, &asked.path)?;
    // Writing back what `read` showed would put the mark in place of the secret.
    if [&asked.content, &asked.old, &asked.new].into_iter().flatten().any(|it| it.contains(HIDDEN))
    {
        let detail = format!(
            "`{HIDDEN}` stands for a secret that you are not shown. The file is unchanged. Use \
             `old` and `new` on the text beside it."
        );
        return Err(refused(ToolCode::BadArguments, detail));
    }
    let (path, file) = match root.dir.metadata(&named) {
        Err(error) if error.kind() == ErrorKind::NotFound && asked.content.is_some() => {
            (named.clone(), None)
        }
        _ => {
            let file = root.read(&named)?.0;
            let real = root.dir.canonicalize(&named).map_err(failed)?;
            (real.to_string_lossy().into_owned(), Some(file))
        }
    };
    let permissions = file.as_ref().and_then(|it| Some(it.metadata().ok()?.permissions()));
    match (asked.content, asked.old, asked.new, file) {
        (Some(content), None, None, file) => {
            let (bytes, overwrites) = (content.into_bytes(), file.is_some());
            let verb = if overwrites { "Overwrote" } else { "Created" };
            let report = format!("{verb} {named}, {} bytes.", bytes.len());
            Ok(Plan { path, bytes, permissions, overwrites, report })
        }
        (None, Some(old), Some(new), Some(file)) if !old.is_empty() => {
            let mut before = Vec::new();
            file.take(MAX_EDITED_BYTES as u64 + 1).read_to_end(&mut before).map_err(failed)?;
            let (bytes, count, line) = replace(&before, &old, &new, asked.all == Some(true))?;
            let overwrites = before.trim_ascii() == old.as_bytes().trim_ascii();
            let report = format!("Replaced {count} in {named}, from line {line}.");
            Ok(Plan { path, bytes, permissions, overwrites, report })
        }
        _ => {
            let detail = "Give either `content`, or both `new` and an `old` that is not empty.";
            Err(refused(ToolCode::BadArguments, detail))
        }
    }
}

/// The new bytes, how many were replaced, and the line of the first.
fn replace(
    text: &[u8],
    old: &str,
    new: &str,
    all: bool,
) -> Result<(Vec<u8>, usize, usize), Refused> {
    let too_large = || {
        refused(ToolCode::TooLarge, "edit takes files of up to 16 MiB. Change it with a command.")
    };
    if text.len() > MAX_EDITED_BYTES {
        return Err(too_large());
    }
    let places = || memchr::memmem::find_iter(text, old.as_bytes());
    let line = |at: usize| memchr::memchr_iter(b'\n', &text[..at]).count() + 1;
    let Some(first) = places().next() else {
        // `read` does not show carriage returns.
        if old.contains('\n') && !old.contains('\r') && text.contains(&b'\r') {
            let [old, new] = [old, new].map(|it| it.replace("\r\n", "\n").replace('\n', "\r\n"));
            return replace(text, &old, &new, all);
        }
        let detail = "`old` is not in the file, which is unchanged. Read it again, and copy the \
                      text with its white space and without line numbers.";
        return Err(refused(ToolCode::NotFound, detail));
    };
    let count = places().count();
    if count > 1 && !all {
        let lines: Vec<_> = places().take(5).map(|at| line(at).to_string()).collect();
        let detail = format!(
            "`old` occurs {count} times, first on lines {}. The file is unchanged. Give more of \
             the text around it, or set `all`.",
            lines.join(", ")
        );
        return Err(refused(ToolCode::BadArguments, detail));
    }
    if text.len() - count * old.len() + count * new.len() > MAX_EDITED_BYTES {
        return Err(too_large());
    }
    let (mut bytes, mut from) = (Vec::new(), 0);
    for at in places() {
        bytes.extend(&text[from..at]);
        bytes.extend(new.as_bytes());
        from = at + old.len();
    }
    bytes.extend(&text[from..]);
    Ok((bytes, count, line(first)))
}
