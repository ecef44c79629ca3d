//! The signs by which `auto` sees that a command needs a terminal.

use std::sync::LazyLock;

use regex::Regex;

use super::words::{Simple, commands, is_among};

const FULL_SCREEN: &str = "vi vim nvim nano pico emacs less more man top htop btop watch tmux \
                           screen ssh sftp ftp telnet passwd su fzf";
/// They prompt when they are given no script.
const INTERPRETERS: &str = "python python3 ipython node deno irb ruby php lua R sh bash zsh fish \
                            dash bc gdb";
const DATABASES: &str = "psql mysql sqlite3 redis-cli mongosh";
/// These run somebody's script, which may have done anything before it failed.
const RUNNERS: &str = "perl make npm npx pnpm yarn bun cargo go uv just source . eval find";

static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    let signs = "(?i)not (a|to a|from a) (tty|terminal)|no tty|(terminal|tty) is required|\
                 (requires|needs|must be run (from|in)) an? (interactive )?(tty|terminal)|\
                 inappropriate ioctl for device|/dev/tty.{0,3} no such device|\
                 error opening terminal|failed tty get|raw mode is not supported";
    Regex::new(signs).expect("a fixed pattern")
});
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(?i)([:?>]|[\[(]y(es)?/no?\S*[\])]|press (enter|return|any key).*)\s*$";
    Regex::new(signs).expect("a fixed pattern")
});
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(?i)pass(word|phrase|code)|secret|token|\b(pin|otp|key|code)\b";
    Regex::new(signs).expect("a fixed pattern")
});

pub fn is_interactive(script: &str) -> bool {
    commands(script).iter().any(|it| {
        let (program, operands) = (it.program(), it.operands().count());
        let asks = match program {
            _ if is_among(program, FULL_SCREEN) => true,
            _ if is_among(program, INTERPRETERS) => it.arguments().is_empty() || it.has("-i"),
            _ if is_among(program, DATABASES) => operands <= 1 && !it.has("-c -e -f --version"),
            "git" if it.has("commit") => !it.has_flag('m') && !it.has("--message -F --no-edit"),
            "git" => it.has("rebase add") && it.has("-i -p --interactive --patch"),
            "npm" | "yarn" | "pnpm" => it.has("init create login") && !it.has("-y --yes"),
            "docker" | "podman" | "kubectl" => it.has("-it -ti"),
            "read" => it.has_flag('p') || it.has_flag('s'),
            _ => it.has("login"),
        };
        asks && !it.is_redirected
    })
}

pub fn misses_a_terminal(output: &str) -> bool {
    COMPLAINT.is_match(output)
}

pub fn is_question(line: &str) -> bool {
    QUESTION.is_match(line)
}

pub fn asks_for_a_secret(line: &str) -> bool {
    is_question(line) && SECRET.is_match(line)
}

/// Whether it was one installed program, which did nothing but complain.
pub fn did_nothing(script: &str, output: &str) -> bool {
    let is_plain = |it: &Simple| {
        let program = it.program().trim_end_matches(|it: char| it == '.' || it.is_ascii_digit());
        !it.is_redirected
            && it.wrappers.is_empty()
            && it.words.first().is_some_and(|word| !word.contains(['/', '$']))
            && !program.is_empty()
            && [INTERPRETERS, DATABASES, RUNNERS].iter().all(|list| !is_among(program, list))
    };
    matches!(&commands(script)[..], [only] if is_plain(only))
        && output.lines().all(|line| line.trim().is_empty() || misses_a_terminal(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_is_narrow() {
        for script in
            ["vim --version", "cd a && python3", "git commit", "npm init", "gh auth login"]
        {
            assert!(is_interactive(script), "{script}");
        }
        for script in ["echo vim", "python3 a.py", "ls | less", "git commit -am x", "python3 <<E"] {
            assert!(!is_interactive(script), "{script}");
        }
    }

    #[test]
    fn only_a_lone_program_that_merely_complained_runs_again() {
        assert!(did_nothing("tty", "not a tty\n"));
        assert!(!did_nothing("tty", "Sent 3 mails\nnot a tty\n"));
        for script in ["touch a; tty", "./deploy", "python3.11 a.py", "make", "tty >> a"] {
            assert!(!did_nothing(script, "not a tty\n"), "{script}");
        }
    }
}
