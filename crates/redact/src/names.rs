//! Tells from its name whether a value is a credential.

use std::sync::LazyLock;

use crate::view::View;

/// Telling wherever they appear, as in `userpassword`. Spaces, case and accents do not count.
const STEMS: &str = "
    access key, api key, auth code, authentication code, authenticator, backup code, card number,
    confirmation code, credential, credit card, login code, mnemonic, one time code, passcode,
    passphrase, passwd, password, private key, recovery code, recovery key, recovery phrase, secret,
    security answer, security code, seed phrase, sms code, social security, token, two factor,
    verification code, digit code,
    bestätigungscode, einmalcode, geheim, kartennummer, kennwort, passwort, prüfziffer,
    sicherheitscode, verifizierungscode, zugangscode, api schlüssel,
    clé api, code de sécurité, code de vérification, code confidentiel, cryptogramme, mot de passe,
    numéro de carte,
    clave de acceso, código de seguridad, código de verificación, contraseña, número de tarjeta,
    código de segurança, código de verificação, número do cartão, palavra passe,
    codice di sicurezza, codice di verifica, parola d ordine, numero della carta,
    beveiligingscode, pincode, verificatiecode, wachtwoord,
    adgangskode, lösenord, passord, salasana, jelszó, hasło, kod weryfikacyjny,
    doğrulama kodu, şifre, kata sandi, mật khẩu, mã xác minh, κωδικός πρόσβασης,
    код подтверждения, код підтвердження, номер карты, парол, секрет, токен,
    密码, 密碼, 口令, 验证码, 驗證碼, 密钥, 金鑰, 令牌, 卡号,
    パスワード, パスコード, 暗証番号, 認証コード, 確認コード, ワンタイム, カード番号,
    비밀번호, 암호, 인증번호, 인증 코드,
    كلمة المرور, كلمة السر, رمز التحقق, סיסמה, पासवर्ड, รหัสผ่าน";
/// Telling only as whole words: `pin`, but not `shipping`.
const WORDS: &[&str] = &[
    "2fa", "clave", "csc", "cvc", "cvv", "heslo", "mdp", "mfa", "otp", "parola", "pass", "pin",
    "psw", "pw", "pwd", "senha", "ssn", "totp",
];
const AUTOFILL: &[&str] =
    &["cc-csc", "cc-number", "current-password", "new-password", "one-time-code"];

pub fn is_credential_name(name: &str) -> bool {
    static SQUEEZED: LazyLock<Vec<String>> =
        LazyLock::new(|| STEMS.split(',').map(|stem| View::of(stem).squeezed().text).collect());
    let name = View::of(name);
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for letter in name.text.chars() {
        if letter.is_uppercase() && after_lowercase {
            spaced.push(' ');
        }
        after_lowercase = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let mut words = spaced.split(|letter: char| !letter.is_alphanumeric());
    let joined = name.squeezed().text;
    let is_word = |word: &str| WORDS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
    SQUEEZED.iter().any(|stem| joined.contains(stem)) || words.any(is_word)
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
        let abroad = "Kennwort|Mot de passe|CONTRASEÑA|contrasena|Senha|Введите пароль|请输入验证码|\
                      パスワード|ﾊﾟｽﾜｰﾄﾞ|비밀번호|Hasło|Şifre|Ｐａｓｓｗｏｒｄ|pass\u{200b}word|6-digit code";
        for name in abroad.split('|') {
            assert!(is_credential_name(name), "{name}");
        }
        for name in [
            "Nachname",
            "Adresse",
            "氏名",
            "Город",
            "desenhar",
            "shipping",
            "passenger",
            "email",
            "postcode",
            "q",
            "",
        ] {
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
