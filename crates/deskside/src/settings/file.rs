//! Reads a settings file, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::Table;

const MAX_BYTES: usize = 1 << 20;

pub fn read(path: &Path) -> Result<Table, String> {
    let shown = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the settings file {shown}: {error}"))?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("the settings file {shown} is over 1 MiB: is it the right file?"));
    }
    let text = decode(&bytes)
        .ok_or_else(|| format!("the settings file {shown} is not UTF-8 text: save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");

    // Not toml's own report, which quotes the line: it could hold a password.
    text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let advice = advice(text.lines().nth(line - 1).unwrap_or_default());
        format!("{shown}, line {line}: {}. {advice}", error.message().trim())
    })
}

/// Text pasted from a web page or a document has characters that look right and are not.
fn advice(line: &str) -> &'static str {
    if line.contains(|c: char| c == '\u{200b}' || c.is_whitespace() && !c.is_ascii()) {
        "This line has a no-break or invisible space: type its spaces again"
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        "This line has curly quotes: put text in straight ones (\")"
    } else if line.contains('\\') {
        "Put a path with backslashes in single quotes"
    } else {
        "Write each setting as name = \"text\" or name = 12"
    }
}

/// Windows PowerShell's `>` and Notepad's "Unicode" write UTF-16, with a byte order mark.
fn decode(bytes: &[u8]) -> Option<String> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes.to_vec()).ok().filter(|text| !text.contains('\0')),
    };
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
