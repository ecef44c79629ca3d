//! What a confined program may see of the file system. Whatever is not named is out of reach.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use super::SandboxConfig;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/sys",
    "/nix/store",
    "/run/current-system",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/run/systemd/resolve",
    // Often a link to somewhere else.
    "/etc/resolv.conf",
];
/// A guest has its own of each, which nothing may cover.
const PRIVATE: &[&str] = &["/", "/dev", "/proc", "/tmp"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Hide,
    Write,
}

#[derive(Debug, Default)]
pub struct View {
    /// By real path, parents first. The nearest rule above a file decides.
    pub rules: Vec<(PathBuf, Access)>,
    /// Other names for those paths, and where each leads.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// A container's: a file or folder of the host, and the other place where it appears.
    pub mounts: Vec<(PathBuf, PathBuf, Access)>,
    pub host_name: Option<&'static str>,
}

impl View {
    pub fn of(config: &SandboxConfig, program: &Path, own: &[&Path], data: Option<&Path>) -> Self {
        let readable = SYSTEM.iter().map(PathBuf::from).chain(config.readable.iter().cloned());
        Self::showing(readable.collect(), config, program, own, data)
    }

    /// With only the program and `readable` to read.
    pub fn showing(
        readable: Vec<PathBuf>,
        config: &SandboxConfig,
        program: &Path,
        own: &[&Path],
        data: Option<&Path>,
    ) -> Self {
        let readable = readable.into_iter().chain(installation(program)).chain([program.into()]);
        let hidden = (config.hidden.iter().cloned())
            .chain(data.map(Path::to_owned))
            .chain(closed_to_others(Path::new("/etc")));
        Self::new(
            (readable.map(|path| (path, Access::Read)))
                .chain(hidden.map(|path| (path, Access::Hide)))
                .chain(own.iter().map(|&path| (path.to_owned(), Access::Write))),
        )
    }

    /// Of two rules for one path, the later holds. Paths that do not exist are left out.
    fn new(asked: impl IntoIterator<Item = (PathBuf, Access)>) -> Self {
        let (mut rules, mut names) = (BTreeMap::new(), BTreeMap::new());
        for (name, access) in asked {
            let Ok(real) = name.canonicalize() else { continue };
            if PRIVATE.iter().any(|private| real == Path::new(private)) {
                continue;
            }
            let is_plain = name.components().all(|part| part != Component::ParentDir);
            if access != Access::Hide && name != real && name.is_absolute() && is_plain {
                names.insert(name, real.clone());
            }
            rules.insert(real, access);
        }
        let mut view = Self::default();
        for (path, access) in rules {
            if view.access(&path) != access {
                view.rules.push((path, access));
            }
        }
        for (name, real) in names {
            let is_there = view.access(&name) != Access::Hide
                || view.links.iter().any(|(link, _)| name.starts_with(link));
            if !is_there {
                view.links.push((name, real));
            }
        }
        view
    }

    fn access(&self, path: &Path) -> Access {
        let nearest = self.rules.iter().rfind(|(above, _)| path.starts_with(above));
        nearest.map_or(Access::Hide, |&(_, access)| access)
    }
}

/// The folder that a program was unpacked in, unless that is somebody's whole home.
fn installation(program: &Path) -> Option<PathBuf> {
    let folder = program.canonicalize().ok()?.parent()?.to_owned();
    let holds = |other: PathBuf| other.canonicalize().is_ok_and(|other| other.starts_with(&folder));
    (!env::home_dir().is_some_and(holds) && !holds(env::temp_dir())).then_some(folder)
}

/// What this user can read under `folder` and others cannot: keys, password hashes, and the
/// settings of services.
fn closed_to_others(folder: &Path) -> Vec<PathBuf> {
    let (mut closed, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(file) = entry.metadata() else { continue };
            if is_public(&file) {
                folders.extend(file.is_dir().then(|| entry.path()));
            } else if is_open_to_us(&entry.path(), &file) {
                closed.push(entry.path());
            }
        }
    }
    closed
}

fn is_open_to_us(path: &Path, file: &fs::Metadata) -> bool {
    (file.is_dir() && path.join(".").exists()) || (file.is_file() && fs::File::open(path).is_ok())
}

#[cfg(unix)]
fn is_public(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o004 != 0
}

#[cfg(not(unix))]
fn is_public(_: &fs::Metadata) -> bool {
    true
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::Access::{Hide, Read, Write};
    use super::*;

    #[test]
    fn the_nearest_rule_decides_by_real_path_and_hiding_beats_reading() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let at = |path: &str| root.join(path);
        for folder in ["opt/bin", "opt/data/mine", "opt/data/theirs", "elsewhere"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        symlink(at("opt/data"), at("alias")).unwrap();
        let view = View::new([
            ("/".into(), Read),
            (at("opt/bin"), Read),
            (at("opt"), Read),
            (at("opt/data"), Read),
            (at("missing"), Read),
            (at("alias"), Hide),
            (at("elsewhere"), Hide),
            (at("alias/mine"), Write),
        ]);
        let rules = [(at("opt"), Read), (at("opt/data"), Hide), (at("opt/data/mine"), Write)];
        assert_eq!(view.rules, rules);
        assert_eq!(view.links, [(at("alias/mine"), at("opt/data/mine"))]);
        assert_eq!(view.access(&at("opt/data/theirs")), Hide);
    }

    #[test]
    fn settings_that_others_cannot_read_are_found() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("service")).unwrap();
        for (name, mode) in [("service/open", 0o644), ("service/key", 0o640)] {
            fs::write(dir.path().join(name), "").unwrap();
            fs::set_permissions(dir.path().join(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        fs::set_permissions(dir.path().join("service"), PermissionsExt::from_mode(0o755)).unwrap();
        assert_eq!(closed_to_others(dir.path()), [dir.path().join("service/key")]);
    }
}
