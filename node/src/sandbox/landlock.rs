//! Landlock, applied by this executable to itself before it becomes the program to confine.

use std::convert::Infallible;
use std::error::Error;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, io, process};

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::Guest;
use super::view::{Access, View};

/// Still this executable after an upgrade has replaced its file. So nothing else, not even a
/// shell, may stand between the node and these words.
const SELF: &str = "/proc/self/exe";
const VERB: &str = "--enter-sandbox";
/// The first that stops truncation, in Linux 6.2.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

static ANSWERS_VERB: AtomicBool = AtomicBool::new(false);

pub fn is_wired() -> bool {
    ANSWERS_VERB.load(Ordering::Relaxed)
}

/// Closes abstract Unix sockets, such as a display's, which no mount can hide.
pub fn sockets_only() -> Vec<OsString> {
    if is_wired() { vec![SELF.into(), VERB.into(), "--".into()] } else { Vec::new() }
}

pub fn words(guest: Guest, view: &View, scratch: &Path) -> Vec<OsString> {
    let mut words = vec![OsString::from(SELF), VERB.into()];
    let mut add = |option: &str, path: &Path| words.extend([OsString::from(option), path.into()]);
    for (path, access) in &view.rules {
        match access {
            Access::Read => add("--read", path),
            Access::Hide => add("--hide", path),
            Access::Write => add("--write", path),
        }
    }
    add("--write", scratch);
    DEVICES.iter().for_each(|device| add("--write", Path::new(device)));
    add("--read", Path::new("/proc"));
    match guest {
        Guest::Shell => add("--write", Path::new("/dev/tty")),
        // Chromium's own sandbox writes its id maps there. It does not run for root.
        Guest::Browser if !rustix::process::geteuid().is_root() => {
            add("--write", Path::new("/proc"))
        }
        Guest::Browser => {}
    }
    words.push("--".into());
    words
}

pub fn enter_if_asked() {
    ANSWERS_VERB.store(true, Ordering::Relaxed);
    let mut words = env::args_os().skip(1);
    if words.next().is_some_and(|word| word == VERB) {
        let Err(error) = enter(words);
        eprintln!("cannot enter the sandbox: {error}");
        process::exit(126);
    }
}

fn enter(mut words: impl Iterator<Item = OsString>) -> Result<Infallible, Box<dyn Error>> {
    let (mut read, mut hidden, mut write) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(option) = words.next().filter(|word| word != "--") {
        let list = match option.to_str() {
            Some("--read") => &mut read,
            Some("--hide") => &mut hidden,
            Some("--write") => &mut write,
            _ => return Err("unknown option".into()),
        };
        list.push(PathBuf::from(words.next().ok_or("an option lacks its path")?));
    }
    let program = words.next().ok_or("no program was named")?;
    if read.is_empty() {
        // A rule about files would forbid the mounts that bubblewrap is about to make.
        Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    } else {
        // Its own terminal, but no other in `/dev/pts`.
        write.extend(io::stdin().is_terminal().then(|| "/proc/self/fd/0".into()));
        confine(around(read, &hidden), write)?;
    }
    let error = Command::new(&program).args(words).exec();
    Err(format!("{}: {error}", program.display()).into())
}

fn confine(read: Vec<PathBuf>, write: Vec<PathBuf>) -> Result<(), Box<dyn Error>> {
    let all = AccessFs::from_all(NEWEST);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))
        .map_err(|_| "it needs Linux 6.2 or later, with Landlock enabled")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(write, all))?
        .restrict_self()?;
    // Root does not get them back on exec, since Landlock has set `no_new_privs`.
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(set_capabilities(None, sets)?)
}

/// Landlock can only allow, so a folder that holds something hidden is replaced by its other
/// entries. Links are left out, since a rule would apply to where they lead.
fn around(mut paths: Vec<PathBuf>, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut allowed = Vec::new();
    while let Some(path) = paths.pop() {
        if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            allowed.push(path);
        } else if !hidden.contains(&path) {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            let real = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
            paths.extend(real.map(|entry| entry.path()));
        }
    }
    allowed
}
