//! RFC 4180 rows in which a name stays text when a spreadsheet opens them.

use deskside_protocol::api::AuditRow;

type Cell = fn(&AuditRow) -> Option<String>;

const COLUMNS: [(&str, Cell); 15] = [
    ("seq", |row| Some(row.seq.to_string())),
    ("at", |row| Some(row.at.clone())),
    ("kind", |row| Some(row.kind.to_string())),
    ("reason", |row| row.reason.as_deref().map(text)),
    ("person", |row| row.actor.as_ref().map(|actor| text(&actor.name))),
    ("agent", |row| row.agent_name.as_deref().map(text)),
    ("node", |row| row.node_name.as_deref().map(text)),
    ("started_at", |row| row.started_at.clone()),
    ("duration_ms", |row| row.duration_ms.map(|duration| duration.to_string())),
    ("person_id", |row| row.actor.as_ref().map(|actor| actor.id.to_string())),
    ("agent_id", |row| row.agent_id.map(|id| id.to_string())),
    ("node_id", |row| row.node_id.map(|id| id.to_string())),
    ("session_id", |row| row.session_id.map(|id| id.to_string())),
    ("id", |row| Some(row.id.to_string())),
    ("subject", |row| row.subject.as_deref().map(text)),
];

const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Excel reads a file as UTF-8 only if it starts with a byte order mark.
pub fn heading() -> String {
    format!("\u{feff}{}\r\n", COLUMNS.map(|(name, _)| name).join(","))
}

pub fn line(row: &AuditRow) -> String {
    COLUMNS.map(|(_, cell)| cell(row).unwrap_or_default()).join(",") + "\r\n"
}

/// Quotes alone do not keep a cell from being read as a formula or a number; an apostrophe does.
fn text(name: &str) -> String {
    let mut cell = String::from(if reads_as_text(name) { "\"" } else { "\"'" });
    // A spreadsheet that splits at semicolons or tabs does not see our quotes, so for it a cell
    // can start in the middle of a name.
    let mut could_start_cell = false;
    for character in name.chars() {
        match character {
            '=' | '+' | '-' | '@' if could_start_cell => cell.push('\''),
            '"' => cell.push('"'),
            _ => {}
        }
        cell.push(character);
        could_start_cell = matches!(character, ';' | '\t' | '\r' | '\n')
            || could_start_cell && matches!(character, ' ' | '"');
    }
    cell + "\""
}

fn reads_as_text(name: &str) -> bool {
    let name = name.to_lowercase();
    let word = name.split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
    let month = word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word));
    let date = month && name.contains(char::is_numeric);
    !word.is_empty() && !date && !matches!(name.trim_end(), "true" | "false")
}

#[cfg(test)]
mod tests {
    use super::text;

    #[test]
    fn what_a_spreadsheet_would_convert_gets_an_apostrophe() {
        let formulas = ["=1+1", "+1", "-1", "@x", " =1", "\t=1", "＝1", "#N/A", "'a"];
        let values = ["007", "1e5", "1/2", "$5", "(5)", ".5", "TRUE", "false", "SEPT2", "May 5"];
        for name in formulas.into_iter().chain(values) {
            assert!(text(name).starts_with("\"'"), "{name}");
        }
    }

    #[test]
    fn other_names_are_only_quoted() {
        for name in ["Ada", "May", "Mark 2", "build-01", "Zoë", "李", "a,b", "a\tb", "a\r\nb"] {
            assert_eq!(text(name), format!("\"{name}\""));
        }
        assert_eq!(text("a \"b\""), "\"a \"\"b\"\"\"");
    }

    #[test]
    fn no_short_name_starts_a_formula_whatever_the_separator() {
        let alphabet = ['a', '=', '-', '"', ' ', ',', ';', '\t', '\n'];
        for number in 0..alphabet.len().pow(4) {
            let letter = |place| alphabet[number / alphabet.len().pow(place) % alphabet.len()];
            let name: String = (0..4).map(letter).collect();
            let cell = text(&name);
            for part in cell.split([';', '\t', '\n']) {
                assert!(!part.trim_start_matches(['"', ' ']).starts_with(['=', '-']), "{cell}");
            }
            let inside = &cell[1..cell.len() - 1];
            assert_eq!(inside.replace('\'', ""), name.replace('"', "\"\""));
        }
    }
}
