//! Puts a program's output in a form that can be scanned: escape sequences come whole and in one
//! spelling, and those that carry a string, such as a title or a clipboard, are left out.

const MAX_SEQUENCE_BYTES: usize = 128;
/// More than the widest row.
const MAX_REPEATS: usize = 1024;

#[derive(Default)]
enum State {
    #[default]
    Text,
    /// What has come of it so far.
    Sequence(String),
    String,
}

#[derive(Default)]
pub struct Escapes {
    state: State,
    last_printed: Option<char>,
    /// What repeats may still add to this text, so that a few bytes cannot become megabytes.
    allowance: usize,
}

impl Escapes {
    pub fn tidy(&mut self, text: &str) -> String {
        let mut tidy = String::with_capacity(text.len());
        self.allowance = 8 * (MAX_REPEATS + text.len());
        for letter in text.chars() {
            // Each C1 control is short for an escape and a letter.
            if let '\u{80}'..='\u{9f}' = letter {
                self.step('\x1b', &mut tidy);
                self.step(char::from(letter as u8 - 0x40), &mut tidy);
            } else {
                self.step(letter, &mut tidy);
            }
        }
        tidy
    }

    fn step(&mut self, letter: char, out: &mut String) {
        match (&mut self.state, letter) {
            (_, '\x1b') => self.state = State::Sequence("\x1b".into()),
            (_, '\x18' | '\x1a') | (State::String, '\x07') => self.state = State::Text,
            (State::String, _) | (_, '\0' | '\x7f') => {}
            (_, '\0'..' ') => out.push(letter),
            (State::Text, _) => {
                self.last_printed = Some(letter);
                out.push(letter);
            }
            (State::Sequence(so_far), ']' | 'P' | 'X' | '^' | '_') if so_far.len() == 1 => {
                self.state = State::String;
            }
            (State::Sequence(so_far), _) if continues(so_far, letter) => {
                if so_far.len() < MAX_SEQUENCE_BYTES {
                    so_far.push(letter);
                }
            }
            (State::Sequence(so_far), _) => {
                let sequence = std::mem::take(so_far);
                self.state = State::Text;
                match (sequence.strip_prefix("\x1b["), letter) {
                    (Some(count), 'b') => {
                        let count = count.parse().unwrap_or(1).min(MAX_REPEATS).min(self.allowance);
                        self.allowance -= count;
                        out.extend(self.last_printed.iter().cycle().take(count));
                    }
                    (None, '\\') | (_, '\u{80}'..) => {}
                    _ => out.extend(sequence.chars().chain([letter])),
                }
            }
        }
    }
}

fn continues(so_far: &str, letter: char) -> bool {
    match so_far.starts_with("\x1b[") {
        true => matches!(letter, ' '..='?'),
        false => matches!(letter, ' '..='/') || letter == '[' && so_far.len() == 1,
    }
}

/// Each sequence and each other character of tidy text, with where it starts.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut letters = text.char_indices();
    std::iter::from_fn(move || {
        let (start, first) = letters.next()?;
        if first == '\x1b' {
            letters.find(|(at, letter)| !continues(&text[start..*at], *letter));
        }
        Some((start, &text[start..letters.offset()]))
    })
}
