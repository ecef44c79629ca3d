//! Enrolment codes, which a person may have to read off one screen and type at another.

/// Crockford's base 32, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// 100 random bits, which are too many to guess.
pub const LETTERS: usize = 20;
const GROUP: usize = 5;

/// The code as it is kept: capitals, with no dashes.
pub struct Code(String);

impl Code {
    pub fn generate() -> Self {
        let mut bytes = [0; LETTERS];
        getrandom::fill(&mut bytes).expect("the system has a source of randomness");
        Self(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
    }

    /// Forgives case, spaces, dashes and look-alike letters. `None` if it cannot be a code.
    pub fn read(typed: &str) -> Option<Self> {
        let letters = typed.chars().filter(|letter| !letter.is_whitespace() && *letter != '-');
        let code: String = letters
            .map(|letter| match letter.to_ascii_uppercase() {
                'O' => '0',
                'I' | 'L' => '1',
                other => other,
            })
            .collect();
        let is_valid = code.len() == LETTERS && code.bytes().all(|byte| ALPHABET.contains(&byte));
        is_valid.then_some(Self(code))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn grouped(&self) -> String {
        let groups = (0..LETTERS).step_by(GROUP).map(|start| &self.0[start..start + GROUP]);
        groups.collect::<Vec<_>>().join("-")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_back_however_it_was_typed() {
        let code = Code::generate();
        let sloppy = code.grouped().to_lowercase().replace('0', "o").replace('1', "l");
        for typed in [code.grouped(), format!(" {} \n", sloppy.replace('-', " "))] {
            assert_eq!(Code::read(&typed).unwrap().as_str(), code.as_str());
        }
        for typed in ["", &code.as_str()[1..], &"U".repeat(LETTERS), &"é".repeat(LETTERS / 2)] {
            assert!(Code::read(typed).is_none());
        }
    }
}
