//! Keeps the tables of `docs/settings.md` in step with the code. `UPDATE=1 cargo test` rewrites them.

use std::fmt::Write;

use deskside_protocol::Limits;

use super::Settings;
use super::table::GENERAL;

const MARK: &str = "<!-- The rest is generated: edit crates/deskside/src/settings/table.rs or \
                    crates/protocol/src/limits.rs. -->";

fn tables() -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    writeln!(text, "## General\n\n| Setting | Default | Meaning | Takes |\n|---|---|---|---|")?;
    for row in GENERAL {
        writeln!(text, "| `{}` | {} | {} | {} |", row.name, row.default, row.doc, row.allowed)?;
    }
    writeln!(text, "\n## Limits and picture\n")?;
    writeln!(text, "| Setting | Default | Range | Meaning |\n|---|---|---|---|")?;
    for row in Limits::ALL {
        let range = format!("{}–{}", row.min, row.max);
        writeln!(text, "| `{}` | {} | {range} | {} |", row.name, row.default, row.doc)?;
    }
    Ok(text)
}

#[test]
fn the_reference_lists_every_setting() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    let actual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (introduction, _) = actual.split_once(MARK).expect("the mark is in docs/settings.md");
    let expected = format!("{introduction}{MARK}\n\n{}", tables().unwrap());
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, expected).unwrap();
    } else {
        assert!(actual == expected, "docs/settings.md is stale: run `UPDATE=1 cargo test`");
    }
}

#[test]
fn the_defaults_in_the_reference_are_the_real_ones() {
    let mut settings = Settings::default();
    for row in GENERAL.iter().filter(|row| row.default.starts_with('`')) {
        (row.set)(&mut settings, &row.default.trim_matches('`').into()).unwrap();
    }
    assert_eq!(format!("{settings:?}"), format!("{:?}", Settings::default()));
}
