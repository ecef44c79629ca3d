//! Puts inputs in place of typed values in later addresses and selectors, which would otherwise lead
//! a replay to the record that was shown.

use std::cmp::Reverse;
use std::ops::Range;

use deskside_protocol::teach::Action;
use deskside_redact::Known;

struct Echo {
    input: String,
    value: String,
    /// Finds it in any case, percent-encoded, or with other punctuation.
    finder: Known,
}

impl Echo {
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let is_word = |place: &Range<usize>| {
            let before = &text[..place.start];
            let is_escape = before.chars().nth_back(2) == Some('%');
            (is_escape || !before.ends_with(char::is_alphanumeric))
                && !text[place.end..].starts_with(char::is_alphanumeric)
        };
        self.finder.find(text).into_iter().filter(is_word).collect()
    }
}

#[derive(Default)]
pub struct Echoes(Vec<Echo>);

impl Echoes {
    /// A value that the site used before it was typed is the site's own word, as with a user called
    /// `admin` at `/admin/`.
    pub fn add(&mut self, input: &str, value: &str, so_far: &[Action]) {
        let mut echo = Echo { input: input.into(), value: value.into(), finder: Known::default() };
        echo.finder.add(value);
        let targets = so_far.iter().flat_map(|action| &action.target);
        let selectors = targets.flat_map(|it| it.frames.iter().chain([&it.selector]));
        let mut texts = so_far.iter().map(|it| split(&it.url).1).chain(selectors.map(|it| &**it));
        let is_new = self.0.iter().all(|known| known.input != input);
        if is_new && texts.all(|text| echo.places(text).is_empty()) {
            self.0.push(echo);
        }
    }

    /// A page's own braces are escaped, so that none passes for an input.
    pub fn address(&self, url: &str) -> String {
        let url = url.replace('{', "%7B").replace('}', "%7D");
        let (site, rest) = split(&url);
        // A query has only names left.
        let is_name = |at: usize| rest[..at].rfind('?') > rest[..at].rfind('#');
        let mut found = self.find(rest);
        found.retain(|(place, _)| !is_name(place.start));
        [site, &templated(rest, &found)].concat()
    }

    /// Says whether it held a typed value. It is emptied unless that value, put in for its input,
    /// would make the same selector again.
    pub fn selector(&self, selector: &mut String) -> bool {
        let found = self.find(selector);
        let is_exact = |(place, echo): &(Range<usize>, &Echo)| {
            let is_quoted = selector[..place.start].matches('"').count() % 2 == 1;
            is_quoted && selector[place.clone()] == echo.value
        };
        if !found.is_empty() {
            let fits = found.iter().all(is_exact) && !selector.contains(['{', '}']);
            *selector = if fits { templated(selector, &found) } else { String::new() };
        }
        !found.is_empty()
    }

    /// In order. Where two overlap, the longer counts.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &Echo)> {
        let mut all = Vec::new();
        for echo in &self.0 {
            all.extend(echo.places(text).into_iter().map(|place| (place, echo)));
        }
        all.sort_by_key(|(place, _)| (place.start, Reverse(place.end)));
        all.dedup_by(|(next, _), (last, _)| next.start < last.end);
        all
    }
}

/// The scheme and host, and the rest.
fn split(url: &str) -> (&str, &str) {
    let host = url.find("://").map_or(url.len(), |at| at + 3);
    url.split_at(url[host..].find('/').map_or(url.len(), |at| host + at))
}

fn templated(text: &str, found: &[(Range<usize>, &Echo)]) -> String {
    let (mut out, mut from) = (String::new(), 0);
    for (place, echo) in found {
        out.extend([&text[from..place.start], "{", &echo.input, "}"]);
        from = place.end;
    }
    out + &text[from..]
}
