//! Tells from its name whether a value is a credential.

/// Telling wherever they appear, as in `userpassword`.
const STEMS: &[&str] = &[
    "accesskey",
    "apikey",
    "credential",
    "onetimecode",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "passwort",
    "privatekey",
    "recoverycode",
    "secret",
    "securitycode",
    "token",
    "verificationcode",
];
/// Telling only as whole words: `pin`, but not `shipping`.
const WORDS: &[&str] = &["2fa", "cvc", "cvv", "mfa", "otp", "pass", "pin", "pw", "pwd", "totp"];
const AUTOFILL: &[&str] =
    &["cc-csc", "cc-number", "current-password", "new-password", "one-time-code"];

pub fn is_credential_name(name: &str) -> bool {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for letter in name.chars() {
        if letter.is_uppercase() && after_lowercase {
            spaced.push(' ');
        }
        after_lowercase = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let words: Vec<_> = spaced.split(|letter: char| !letter.is_alphanumeric()).collect();
    let joined = words.concat();
    let is_word =
        |word: &&str| WORDS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
    STEMS.iter().any(|stem| joined.contains(stem)) || words.iter().any(is_word)
}

/// What a page says about one of its form fields.
#[derive(Debug, Default)]
pub struct Field<'a> {
    pub input_type: &'a str,
    pub autocomplete: &'a str,
    /// Its name, id, label, placeholder and accessible name.
    pub names: &'a [String],
}

impl Field<'_> {
    pub fn is_credential(&self) -> bool {
        let is_hint = |hint: &str| AUTOFILL.iter().any(|known| hint.eq_ignore_ascii_case(known));
        self.input_type.eq_ignore_ascii_case("password")
            || self.autocomplete.split_whitespace().any(is_hint)
            || self.names.iter().any(|name| is_credential_name(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_by_their_names() {
        for name in ["user[password]", "accessToken", "API key", "pw2", "cardPin", "Your 2FA code"]
        {
            assert!(is_credential_name(name), "{name}");
        }
        for name in ["shipping", "passenger", "email", "postcode", "q", ""] {
            assert!(!is_credential_name(name), "{name}");
        }
    }

    #[test]
    fn a_field_is_a_credential_by_type_hint_or_name() {
        assert!(Field { input_type: "password", ..Field::default() }.is_credential());
        assert!(
            Field { autocomplete: "section-a One-Time-Code", ..Field::default() }.is_credential()
        );
        assert!(Field { names: &["x".into(), "PIN".into()], ..Field::default() }.is_credential());
        assert!(
            !Field { input_type: "email", autocomplete: "username", names: &[] }.is_credential()
        );
    }
}
