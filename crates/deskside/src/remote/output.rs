//! An answer, as JSON for programs and as text for people.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

/// A heading, and what stands under it for one item.
pub type Column = (&'static str, fn(&Value) -> String);

const NOTHING: &str = "-";

pub struct Report {
    pub json: Value,
    pub text: String,
}

impl Report {
    pub fn said(json: Value, text: impl Into<String>) -> Self {
        Self { json, text: text.into() }
    }

    /// `none` is said of an empty list.
    pub fn table(list: Value, columns: &[Column], none: &str) -> Self {
        let items = list["items"].as_array().map_or(&[][..], Vec::as_slice);
        let headings = columns.iter().map(|(heading, _)| heading.to_uppercase()).collect();
        let cells = |item: &Value| columns.iter().map(|(_, cell)| cell(item)).collect();
        let rows: Vec<Vec<String>> =
            [headings].into_iter().chain(items.iter().map(cells)).collect();
        let text = if items.is_empty() { none.to_owned() } else { aligned(&rows) };
        Self { json: list, text }
    }

    /// One item, with a line for each column.
    pub fn facts(item: Value, columns: &[&[Column]]) -> Self {
        let row = |(heading, cell): &Column| vec![(*heading).to_owned(), cell(&item)];
        let text = aligned(&columns.iter().copied().flatten().map(row).collect::<Vec<_>>());
        Self { json: item, text }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self { text: format!("{}\n\n{note}", self.text), ..self }
    }

    /// Draws `answer` with the names of the `known` agents and nodes. The JSON keeps their ids.
    pub fn named(answer: Value, known: &[Value], draw: impl FnOnce(Value) -> Self) -> Self {
        let mut shown = answer.clone();
        name_ids(&mut shown, known);
        Self { json: answer, text: draw(shown).text }
    }
}

fn name_ids(value: &mut Value, known: &[Value]) {
    for key in ["agent_id", "node_id"] {
        if let Some(found) = known.iter().find(|known| value.get(key) == Some(&known["id"])) {
            value[key] = found["name"].clone();
        }
    }
    let items = value.get_mut("items").and_then(Value::as_array_mut);
    items.into_iter().flatten().for_each(|item| name_ids(item, known));
}

/// The value at a JSON pointer. A list of people is their names.
pub fn field(item: &Value, pointer: &str) -> String {
    match item.pointer(pointer) {
        None | Some(Value::Null) => NOTHING.to_owned(),
        Some(Value::String(text)) => printable(text),
        Some(Value::Bool(yes)) => if *yes { "yes" } else { "no" }.to_owned(),
        Some(Value::Array(people)) if people.is_empty() => NOTHING.to_owned(),
        Some(Value::Array(people)) => {
            people.iter().map(|person| field(person, "/name")).collect::<Vec<_>>().join(", ")
        }
        Some(other) => other.to_string(),
    }
}

/// A time, to the second.
pub fn time(item: &Value, pointer: &str) -> String {
    let text = field(item, pointer);
    text.parse().map_or(text, |at: jiff::Timestamp| at.strftime("%FT%TZ").to_string())
}

/// Text that other people chose must not steer the terminal, or reorder the rest of its line.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders(c), "\u{fffd}")
}

fn aligned(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<usize> =
        (0..columns).map(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += cell;
            line += &" ".repeat(width - cell.width() + 2);
        }
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn columns_line_up_in_any_script_and_hold_no_escapes() {
        let columns: [Column; 2] =
            [("Name", |item| field(item, "/name")), ("On", |item| field(item, "/on"))];
        let items = [json!({ "name": "日本語", "on": true }), json!({ "name": "a\u{1b}[2J" })];
        let table = Report::table(json!({ "items": items }), &columns, "");
        assert_eq!(table.text, "NAME    ON\n日本語  yes\na\u{fffd}[2J   -");
    }
}
