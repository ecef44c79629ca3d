//! Makes a page's words safe to put in a sentence or a name.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A Skill's name may have 64 characters, and may need a number at its end.
const MAX_SLUG_CHARS: usize = 56;

/// One line, with nothing that changes the direction of the text around it.
pub fn line(text: &str) -> String {
    let turns = |letter: char| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = text.replace(turns, "").replace(char::is_control, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `max` characters, cut between words if that loses little.
pub fn shortened(text: &str, max: usize) -> String {
    if text.chars().count() <= max {
        return text.to_owned();
    }
    let start: String = text.chars().take(max - 1).collect();
    let end = start.rfind(' ').filter(|at| *at > start.len() / 2).unwrap_or(start.len());
    format!("{}…", start[..end].trim_end_matches([',', ' ']))
}

/// A page's words, unable to close their quotation marks or to pass for an input.
pub fn quotable(text: &str) -> String {
    line(text).replace(['“', '”'], "\"").replace('{', "(").replace('}', ")")
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// The words of `text` in lower case, as many as fit in `max` characters.
pub fn identifier(text: &str, joint: &str, max: usize) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let mut name = String::new();
    for word in lower.split(|letter: char| !letter.is_alphanumeric()).filter(|w| !w.is_empty()) {
        if name.is_empty() {
            name.extend(word.chars().take(max));
        } else if name.chars().count() + 1 + word.chars().count() <= max {
            name.extend([joint, word]);
        } else {
            break;
        }
    }
    name
}

/// A Skill's name: lower-case ASCII letters and digits, with single hyphens between them.
pub fn slug(title: &str) -> String {
    let plain = title.replace('ß', "ss");
    let plain = plain.nfkd().filter(|letter| !is_combining_mark(*letter) && *letter != '’');
    let ascii: String = plain.map(|letter| if letter.is_ascii() { letter } else { ' ' }).collect();
    Some(identifier(&ascii, "-", MAX_SLUG_CHARS))
        .filter(|slug| !slug.is_empty())
        .unwrap_or_else(|| "skill".into())
}
