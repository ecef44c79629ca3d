//! Builds the web page and lists its files for `src/assets.rs`.
//!
//! It works in a copy under `OUT_DIR`, because a build must not write to its sources.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const NOT_SOURCES: [&str; 3] = ["node_modules", "dist", "test"];

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The web page could not be built: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let web = folder("CARGO_MANIFEST_DIR").join("../../web");
    let out = folder("OUT_DIR");
    let work = out.join("web");

    clear(&work)?;
    for entry in fs::read_dir(&web)? {
        let entry = entry?;
        if !NOT_SOURCES.iter().any(|name| entry.file_name() == *name) {
            println!("cargo::rerun-if-changed={}", entry.path().display());
            for file in files(&entry.path())? {
                let copy = work.join(relative(&file, &web));
                fs::create_dir_all(copy.parent().expect("it is inside the copy"))?;
                fs::write(copy, fs::read(file)?)?;
            }
        }
    }

    // `npm ci` empties node_modules, so the stamp survives only an install that finished.
    let lock = fs::read(work.join("package-lock.json"))?;
    let stamp = work.join("node_modules/.installed-lock");
    if !fs::read(&stamp).is_ok_and(|installed| installed == lock) {
        npm(&work, &["ci", "--include=dev", "--no-audit", "--no-fund", "--prefer-offline"])?;
        fs::write(stamp, lock)?;
    }
    npm(&work, &["run", "build"])?;

    let dist = work.join("dist");
    let mut list = String::new();
    for file in files(&dist)? {
        let path = relative(&file, &dist);
        let _ = writeln!(list, "Asset {{ path: {path:?}, bytes: include_bytes!({file:?}) }},");
    }
    fs::write(out.join("assets.rs"), format!("&[\n{list}]"))
}

/// Leaves `work` with nothing but its installed packages.
fn clear(work: &Path) -> io::Result<()> {
    fs::create_dir_all(work)?;
    for entry in fs::read_dir(work)? {
        match entry?.path() {
            path if path.ends_with("node_modules") => {}
            path if path.is_dir() => fs::remove_dir_all(path)?,
            path => fs::remove_file(path)?,
        }
    }
    Ok(())
}

/// Every file at or under `path`, in a stable order.
fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

fn relative(file: &Path, base: &Path) -> String {
    file.strip_prefix(base).expect("it was found there").to_string_lossy().replace('\\', "/")
}

fn npm(work: &Path, args: &[&str]) -> io::Result<()> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    // Cargo reads a build script's standard output as instructions.
    let status = Command::new(program).args(args).current_dir(work).stdout(io::stderr()).status();
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("`npm {}` failed ({status})", args.join(" ")))),
        Err(error) => Err(io::Error::other(format!(
            "npm did not start ({error}). Install Node.js 20.19 or later."
        ))),
    }
}
