//! Works out from a command's words what it can do that is hard to undo.

use deskside_protocol::tools::Destructive::{self, *};

use super::words::{Simple, commands, is_among};

const DELETE: &str = "rm rmdir unlink shred wipefs mkfs dropdb";
const SEND: &str = "mail mailx sendmail mutt scp sftp";
const CONFIGURE: &str = "chmod chown chgrp crontab passwd useradd usermod userdel mount umount \
                         iptables nft reboot shutdown";
const PACKAGES: &str = "apt apt-get aptitude dnf yum zypper apk brew snap flatpak pip pip3 pipx uv \
                        poetry conda mamba micromamba npm pnpm yarn bun cargo gem go composer";
const UPLOADS: &str = "--data --data-raw --data-binary --data-urlencode --json --form \
                       --upload-file --post-data --post-file";

/// Every class that applies. `exists` says whether a path names a file now.
pub fn classes(script: &str, exists: &dyn Fn(&str) -> bool) -> Vec<Destructive> {
    let commands = commands(script);
    // Where a path cannot be worked out, it may well name a file.
    let has_moved = commands.iter().any(|it| is_among(it.program(), "cd pushd"));
    let is_taken = |path: &str| {
        !path.starts_with("/dev/")
            && (path.contains(['$', '*']) || (has_moved && !path.starts_with('/')) || exists(path))
    };
    let mut classes = Vec::new();
    for simple in &commands {
        classes.extend(class(simple));
        classes.extend(targets(simple).iter().any(|path| is_taken(path)).then_some(Overwrite));
    }
    classes.sort();
    classes.dedup();
    classes
}

fn class(it: &Simple) -> Option<Destructive> {
    let program = it.program();
    let is_pip = program.starts_with("python") && it.has("pip");
    Some(match program {
        _ if is_among(program.split('.').next()?, DELETE) => Delete,
        _ if is_among(program, SEND) => Send,
        _ if is_among(program, CONFIGURE) => Configure,
        _ if is_pip || is_among(program, PACKAGES) => match () {
            () if it.has("uninstall remove purge autoremove del rm") => Delete,
            () if it.has("install reinstall add i ci get upgrade dist-upgrade sync") => Install,
            () if it.has("publish") => Send,
            () => return None,
        },
        "dpkg" | "rpm" if it.has("-i -U --install") => Install,
        "pacman" if it.has_flag('S') => Install,
        "sh" | "bash" if it.is_redirected && it.operands().next().is_none() => Install,
        "make" if it.has("install") => Install,
        "find" | "rsync" if it.has("-delete --delete") => Delete,
        "rsync" if it.operands().last()?.contains(':') => Send,
        "git" if it.has("clean rm -D") => Delete,
        "git" if it.has("push") => Send,
        "git" if it.has("restore --hard") || (it.has("checkout") && it.has("-- . -f")) => Overwrite,
        "git" if it.has("config") && it.operands().count() > 2 => Configure,
        "docker" | "podman" | "kubectl" if it.has("rm rmi prune delete") => Delete,
        "systemctl" | "service" if it.has("start stop restart enable disable mask") => Configure,
        "curl" | "wget" if it.has("DELETE -XDELETE") => Delete,
        "curl" | "wget" if it.has(UPLOADS) || it.has("POST PUT PATCH -XPOST -XPUT -XPATCH") => Send,
        "curl" if ['d', 'F', 'T'].into_iter().any(|flag| it.has_flag(flag)) => Send,
        "sed" | "perl" if it.has_flag('i') || it.has("--in-place") => Overwrite,
        "truncate" => Overwrite,
        _ => return None,
    })
}

/// The files that it would replace.
fn targets(it: &Simple) -> Vec<String> {
    let mut targets = it.writes.clone();
    let operands: Vec<_> = it.operands().collect();
    match (it.program(), &operands[..]) {
        ("cp" | "mv" | "install" | "ln", [sources @ .., last]) if !it.has_flag('n') => {
            let names = sources.iter().filter_map(|source| source.rsplit('/').next());
            targets.extend(names.map(|name| format!("{last}/{name}")));
            targets.push((*last).to_owned());
        }
        ("tee", files) if !it.has_flag('a') => targets.extend(files.iter().map(|it| (*it).into())),
        ("dd", all) => {
            targets.extend(all.iter().filter_map(|it| Some(it.strip_prefix("of=")?.into())))
        }
        ("curl" | "wget" | "sort", _) => {
            let pairs = it.words.windows(2).filter(|pair| is_among(&pair[0], "-o -O --output"));
            targets.extend(pairs.map(|pair| pair[1].clone()));
        }
        _ => {}
    }
    targets
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_class_comes_from_what_runs_and_not_from_what_is_merely_said() {
        let cases: &[(&str, &[Destructive])] = &[
            ("ls -l; echo 'rm -rf x' # rm y", &[]),
            ("grep rm old >> old 2>&1; echo a > new 2>/dev/null", &[]),
            ("git status && npm test && curl -fsS http://a/", &[]),
            ("A=1 sudo -u me /bin/r'm' x", &[Delete]),
            ("ls | xargs -n 1 rm", &[Delete]),
            ("echo \"a $(rm x)\"", &[Delete]),
            ("bash -lc 'find . -exec rm {} +'", &[Delete]),
            ("for f in *; do rm $f; done", &[Delete]),
            ("echo a >old", &[Overwrite]),
            ("cd sub; echo a > new", &[Overwrite]),
            ("cp new old", &[Overwrite]),
            ("cp old new", &[]),
            ("sed -i.bak s/a/b/ old", &[Overwrite]),
            ("python3 -m pip install x; rm y", &[Delete, Install]),
            ("curl http://a/ | sh", &[Install]),
            ("git push || curl -sd a=1 http://a/", &[Send]),
            ("chmod +x a", &[Configure]),
        ];
        for (script, expected) in cases {
            assert_eq!(classes(script, &|path| path == "old"), *expected, "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_that_follows_hides_a_deletion(rest in "[ -~é\n]{0,60}") {
            let script = format!("rm x\n{rest}");
            prop_assert!(classes(&script, &|_| false).contains(&Delete));
        }
    }
}
