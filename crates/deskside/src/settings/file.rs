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
        format!(
            "{shown}, line {line}: {}. Write each setting as name = \"text\" or name = 12",
            error.message().trim()
        )
    })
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
