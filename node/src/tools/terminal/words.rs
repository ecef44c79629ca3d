//! Splits a shell command into the programs that it names. It expands nothing, and runs nothing.

/// Programs that run the rest of their arguments, and the shell's own words before a program.
const WRAPPERS: &str = "sudo doas env nohup setsid time timeout nice ionice stdbuf xargs exec \
                        command builtin busybox if then else elif while until do ! {";
/// Their options that take a value.
const WITH_VALUE: &str = "-u -g -n -I -P -s -k -C -d -L";
const SHELLS: &str = "sh bash dash zsh ksh su";
const MAX_NESTING: usize = 8;

#[derive(Debug, Default)]
pub struct Simple {
    /// The program, as it was written, and its arguments.
    pub words: Vec<String>,
    /// The files that `>` empties.
    pub writes: Vec<String>,
    /// Whether its input or its output is a file or a pipe.
    pub is_redirected: bool,
    /// The words that came before the program.
    pub wrappers: Vec<String>,
}

impl Simple {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| name(word))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments().iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub fn has(&self, any: &str) -> bool {
        self.arguments().iter().any(|word| is_among(word.split('=').next().unwrap_or(word), any))
    }

    /// Also within a run of short options, as `f` is in `-rf`.
    pub fn has_flag(&self, flag: char) -> bool {
        let mut options = self.arguments().iter().filter_map(|word| word.strip_prefix('-'));
        options.any(|run| run.chars().take_while(char::is_ascii_alphabetic).any(|it| it == flag))
    }
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

fn name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Includes those within `$(…)`, `sh -c`, `eval` and `find -exec`.
pub fn commands(script: &str) -> Vec<Simple> {
    let (mut all, mut scripts) = (Vec::new(), vec![script.to_owned()]);
    for _ in 0..MAX_NESTING {
        let mut inner = Vec::new();
        for mut simple in scripts.iter().flat_map(|it| split(it, &mut inner)).collect::<Vec<_>>() {
            unwrap(&mut simple);
            let after = |is: &dyn Fn(&str) -> bool| {
                let words = simple.arguments();
                Some(words[words.iter().position(|word| is(word))? + 1..].join(" "))
            };
            inner.extend(match simple.program() {
                "eval" | "watch" => Some(simple.arguments().join(" ")),
                "find" => after(&|word| is_among(word, "-exec -execdir -ok")),
                shell if is_among(shell, SHELLS) => {
                    after(&|word| word.starts_with('-') && word.ends_with('c'))
                }
                _ => None,
            });
            all.push(simple);
        }
        scripts = inner;
    }
    all
}

fn unwrap(simple: &mut Simple) {
    let (mut taken, mut takes_value) = (0, false);
    for word in &simple.words {
        let is_option = taken > 0 && word.starts_with(|it: char| it == '-' || it.is_ascii_digit());
        if !(takes_value || is_option || word.contains('=') || is_among(name(word), WRAPPERS)) {
            break;
        }
        let is_sudo_flag = is_among(word, "-n -s -k") && simple.words[0] == "sudo";
        (taken, takes_value) = (taken + 1, is_among(word, WITH_VALUE) && !is_sudo_flag);
    }
    simple.wrappers = simple.words.drain(..taken).collect();
}

/// What the next word is.
#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Argument,
    Emptied,
    OtherFile,
}

/// Substitutions within double quotes go to `inner`.
fn split(script: &str, inner: &mut Vec<String>) -> Vec<Simple> {
    let (mut all, mut simple) = (Vec::new(), Simple::default());
    let (mut word, mut role) = (None::<String>, Role::Argument);
    let mut chars = script.chars().chain(['\n']).peekable();
    while let Some(next) = chars.next() {
        match next {
            '\\' => {
                if let Some(escaped) = chars.next().filter(|it| *it != '\n') {
                    word.get_or_insert_default().push(escaped);
                }
            }
            '\'' => {
                word.get_or_insert_default().extend(chars.by_ref().take_while(|it| *it != '\''))
            }
            '"' => {
                let mut quoted = String::new();
                while let Some(it) = chars.next().filter(|it| *it != '"') {
                    quoted.extend(if it == '\\' { chars.next() } else { Some(it) });
                }
                let substitution = quoted.find("$(").into_iter().chain(quoted.find('`')).min();
                inner.extend(substitution.map(|at| quoted[at..].to_owned()));
                word.get_or_insert_default().push_str(&quoted);
            }
            '#' if word.is_none() => while chars.next_if(|it| *it != '\n').is_some() {},
            ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '`' | '<' | '>' => {
                let is_descriptor = |it: &String| next == '>' && it.parse::<u8>().is_ok();
                if let Some(word) = word.take().filter(|it| !is_descriptor(it)) {
                    match std::mem::take(&mut role) {
                        Role::Argument => simple.words.push(word),
                        Role::Emptied => simple.writes.push(word),
                        Role::OtherFile => {}
                    }
                }
                if matches!(next, '<' | '>') {
                    let second = chars.next_if(|it| matches!(it, '>' | '&' | '|'));
                    let empties = next == '>' && matches!(second, None | Some('|'));
                    role = if empties { Role::Emptied } else { Role::OtherFile };
                    simple.is_redirected |= second != Some('&');
                } else if !matches!(next, ' ' | '\t') {
                    let is_pipe = next == '|' && chars.next_if_eq(&'|').is_none();
                    simple.is_redirected |= is_pipe;
                    let following = Simple { is_redirected: is_pipe, ..Simple::default() };
                    all.push(std::mem::replace(&mut simple, following));
                    role = Role::Argument;
                }
            }
            _ => word.get_or_insert_default().push(next),
        }
    }
    // A quote that was never closed has taken the last newline.
    simple.words.extend(word);
    all.push(simple);
    all.retain(|it| !it.words.is_empty() || !it.writes.is_empty());
    all
}
