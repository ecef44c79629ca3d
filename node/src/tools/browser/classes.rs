//! Works out what an action could do that is hard to undo, from the page's own words for it.

use deskside_protocol::tools::Destructive::{self, *};

use super::document::Look;

/// The gravest first. A word that ends in `*` is a stem, and one that starts with it ends a compound.
const WORDS: &[(Destructive, &str)] = &[
    (
        Delete,
        "delet*, remove, erase, destroy, discard, trash, wipe, purge, clear, uninstall, terminate, \
         revoke, close account, close my account, don t save, *löschen, lösche, *gelöscht, \
         entfernen, entfernt, verwerfen, papierkorb, leeren, deinstallieren, kündigen, widerrufen, \
         nicht speichern",
    ),
    (
        Purchase,
        "buy, purchase, pay, checkout, check out, order now, place order, place your order, \
         confirm order, submit order, complete order, confirm payment, subscribe, donate, book now, \
         transfer, *kaufen, bestellen, *zahlen, zahlungspflichtig, kostenpflichtig, kasse, buchen, \
         abonnieren, spenden, überweisen, bestellung abschließen",
    ),
    (Install, "install, reinstall, add extension, add to chrome, installieren"),
    (
        Overwrite,
        "overwrite, replace, reset, restore, revert, überschreiben, ersetzen, zurücksetzen, \
         wiederherstellen",
    ),
    (
        Configure,
        "save settings, save preferences, apply settings, update settings, change password, \
         change email, enable, disable, activate, deactivate, grant, authorize, authorise, \
         make public, einstellungen speichern, einstellungen übernehmen, passwort ändern, \
         *aktivieren, autorisieren, freigeben",
    ),
    (
        Send,
        "send, resend, submit, post, publish, reply, share, invite, *senden, *schicken, \
         einreichen, veröffentlichen, posten, antworten, teilen, einladen, weiterleiten",
    ),
];
/// Forms that post, and change nothing.
const HARMLESS: &str = "sign in, log in, login, signin, search, filter, verify, anmelden, \
                        einloggen, suche, suchen, filtern";
const SETTINGS: &str = "settings, preferences, config*, permissions, *einstellungen";
const MESSAGES: &str = "message, comment, reply, chat, *nachricht, kommentar, antwort";
/// A link with a longer name is a headline.
const MAX_LINK_WORDS: usize = 6;

fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for letter in text.chars() {
        if letter.is_uppercase() && after_lowercase {
            spaced.push(' ');
        }
        after_lowercase = letter.is_lowercase();
        spaced.extend(letter.to_lowercase().filter(|it| !matches!(it, '\u{ad}' | '\u{200b}')));
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn mentions(words: &[String], phrases: &str) -> bool {
    let fits = |(word, wanted): (&String, &&str)| {
        wanted.strip_suffix('*').is_some_and(|stem| word.starts_with(stem))
            || wanted.strip_prefix('*').is_some_and(|end| word.ends_with(end))
            || word == wanted
    };
    phrases.split(',').any(|phrase| {
        let phrase = Vec::from_iter(phrase.split_whitespace());
        words.windows(phrase.len()).any(|run| run.iter().zip(&phrase).all(fits))
    })
}

pub fn of_text(text: &str) -> Vec<Destructive> {
    let words = words(text);
    WORDS.iter().filter(|(_, phrases)| mentions(&words, phrases)).map(|(class, _)| *class).collect()
}

pub fn of_click(look: &Look) -> Vec<Destructive> {
    match &*look.role {
        _ if look.is_submit => of_submit(look),
        _ if look.field.is_some() => Vec::new(),
        "heading" | "tab" => Vec::new(),
        "link" if words(&look.name).len() > MAX_LINK_WORDS => of_text(&look.marks),
        _ => of_text(&format!("{} . {}", look.name, look.marks)),
    }
}

pub fn of_enter(look: &Look) -> Vec<Destructive> {
    match &look.form {
        Some(_) => of_submit(look),
        None if look.is_editable && mentions(&words(&look.name), MESSAGES) => vec![Send],
        None => of_click(look),
    }
}

fn of_submit(look: &Look) -> Vec<Destructive> {
    let Some(form) = &look.form else { return Vec::new() };
    let marks = if look.is_submit { &*look.marks } else { "" };
    let said = format!("{} {}", form.button, form.action);
    let (mut classes, words) = (of_text(&format!("{said} {marks}")), words(&said));
    if mentions(&words, HARMLESS) {
        classes.retain(|class| *class != Send);
    } else if form.posts && classes.is_empty() {
        classes.push(if mentions(&words, SETTINGS) { Configure } else { Send });
    }
    classes
}

#[cfg(test)]
mod tests {
    use super::super::document::Form;
    use super::*;

    #[test]
    fn a_control_is_classed_by_its_words_in_english_and_german() {
        for (name, class) in [
            ("Delete account", Some(Delete)),
            ("Konto endgültig LÖSCHEN", Some(Delete)),
            ("Don’t save", Some(Delete)),
            ("Place your order", Some(Purchase)),
            ("Zahlungspflichtig bestellen", Some(Purchase)),
            ("Install", Some(Install)),
            ("Datei überschreiben", Some(Overwrite)),
            ("Save settings", Some(Configure)),
            ("Nachricht absenden", Some(Send)),
            ("Sort order", None),
            ("Postcode", None),
            ("Payload", None),
            ("Weiter", None),
        ] {
            let look = Look { role: "button".into(), name: name.into(), ..Look::default() };
            assert_eq!(of_click(&look).first().copied(), class, "{name}");
        }
        assert_eq!(of_click(&Look { marks: "removeRow3".into(), ..Look::default() }), [Delete]);
    }

    #[test]
    fn enter_in_a_form_is_classed_by_its_button_and_its_action() {
        for (button, action, posts, class) in [
            ("OK", "/items/3/delete", true, Some(Delete)),
            ("Pay now", "", false, Some(Purchase)),
            ("Save", "/account/settings", true, Some(Configure)),
            ("Save", "/notes", true, Some(Send)),
            ("Submit", "/login", true, None),
            ("Go", "/find", false, None),
        ] {
            let form = Some(Form { button: button.into(), action: action.into(), posts });
            let look = Look { form, is_editable: true, ..Look::default() };
            assert_eq!(of_enter(&look).first().copied(), class, "{button} {action}");
        }
    }
}
