//! Reads a file as numbered lines or as a picture, in bounded memory however large it is.

use std::fmt::Write;
use std::io::{self, BufRead, BufReader, Read as _};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use deskside_protocol::tools::call::{Answer, Content, MAX_IMAGE_BYTES, ToolCode};
use deskside_protocol::tools::files::Read;

use super::{MAX_RESULT_BYTES, failed, inside};
use crate::files::Root;
use crate::tools::{Refused, refused};

const LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 2000;
const READ_WITHIN: Duration = Duration::from_secs(10);

pub fn read(root: &Root, asked: &Read) -> Result<Answer, Refused> {
    let (file, size) = root.read(&inside(root, &asked.path)?)?;
    let mut file = BufReader::with_capacity(64 << 10, file);
    let start = file.fill_buf().map_err(failed)?;
    if let Some(media_type) = picture_type(start) {
        if size > MAX_IMAGE_BYTES as u64 {
            let detail = format!("That picture has {size} bytes, over 3 MiB. Read a smaller copy.");
            return Err(refused(ToolCode::TooLarge, detail));
        }
        let mut bytes = Vec::new();
        file.take(size).read_to_end(&mut bytes).map_err(failed)?;
        let image =
            Content::Image { data: BASE64_STANDARD.encode(bytes), media_type: media_type.into() };
        return Ok(Answer { content: vec![image], ..Answer::default() });
    }
    if start.contains(&0) {
        let detail = format!(
            "That file, of {size} bytes, is neither text nor a picture. Convert it with a command."
        );
        return Err(refused(ToolCode::Failed, detail));
    }
    let first = asked.offset.unwrap_or(1).max(1);
    let end = first.saturating_add(asked.limit.unwrap_or(LINES).max(1));
    let skipped = asked.column.unwrap_or(1).saturating_sub(1);
    // One line that is asked for alone may fill the result.
    let most = if end - first == 1 { MAX_RESULT_BYTES } else { MAX_LINE_BYTES };
    let (mut text, mut number, until) = (String::new(), 0, Instant::now() + READ_WITHIN);
    loop {
        let wanted = if number + 1 < first { 0..0 } else { skipped..skipped.saturating_add(most) };
        let Some((line, length)) = next_line(&mut file, &wanted, until).map_err(slow_or_failed)?
        else {
            break;
        };
        number += 1;
        if number < first {
            continue;
        }
        if number >= end || text.len() >= MAX_RESULT_BYTES {
            let _ = write!(text, "[Cut: the file has {size} bytes. Read on with offset {number}.]");
            break;
        }
        let _ = write!(text, "{number}\t{}", String::from_utf8_lossy(&line).trim_end_matches('\r'));
        if length > wanted.end {
            let column = wanted.end + 1;
            let _ = write!(
                text,
                "[Cut: the line has {length} bytes. Read on with offset {number}, limit 1, column {column}.]"
            );
        }
        text.push('\n');
    }
    match number {
        0 => Ok(Answer::text("The file is empty.")),
        _ if number < first => {
            let detail = format!("The file has only {number} lines. Give a smaller offset.");
            Err(refused(ToolCode::BadArguments, detail))
        }
        _ => Ok(Answer::text(text)),
    }
}

/// The `wanted` bytes of the next line, and its whole length.
fn next_line(
    file: &mut impl BufRead,
    wanted: &std::ops::Range<usize>,
    until: Instant,
) -> io::Result<Option<(Vec<u8>, usize)>> {
    let (mut line, mut length) = (Vec::new(), 0);
    while Instant::now() < until {
        let buffer = file.fill_buf()?;
        if buffer.is_empty() {
            return Ok((length > 0).then_some((line, length)));
        }
        let newline = memchr::memchr(b'\n', buffer);
        let taken = newline.unwrap_or(buffer.len());
        let within = |at: usize| at.saturating_sub(length).min(taken);
        line.extend(&buffer[within(wanted.start)..within(wanted.end)]);
        length += taken;
        file.consume(taken + usize::from(newline.is_some()));
        if newline.is_some() {
            return Ok(Some((line, length)));
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

fn slow_or_failed(error: io::Error) -> Refused {
    if error.kind() != io::ErrorKind::TimedOut {
        return failed(error);
    }
    refused(ToolCode::TooLarge, "That lies too far into a huge file. Cut it out with a command.")
}

fn picture_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
