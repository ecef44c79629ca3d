//! Refuses a release build whose H.264 encoder would have no SIMD.
//!
//! On x86, `openh264-sys2` falls back to plain C without a word when `nasm` is missing, and the
//! encoder is then about three times slower.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const REBUILD: &str = "`cargo clean --release -p openh264-sys2`";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=OPENH264_NO_ASM");
    let is = |name, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&&*value));
    let needs_nasm = is("PROFILE", &["release"]) && is("CARGO_CFG_TARGET_ARCH", &["x86", "x86_64"]);
    if !needs_nasm || env::var_os("OPENH264_NO_ASM").is_some() {
        return;
    }
    if !has_nasm() {
        println!(
            "cargo::error=nasm is not installed, and without it video encoding is about three \
             times slower. Install it (`apt install nasm`, `brew install nasm` or `winget install \
             nasm`), run {REBUILD} and build again. Set OPENH264_NO_ASM=1 to do without."
        );
    } else if openh264_log().is_some_and(|log| lacks_assembly(&log)) {
        println!(
            "cargo::error=OpenH264 was built earlier without nasm, which makes video encoding \
             about three times slower. Run {REBUILD} and build again."
        );
    }
}

fn has_nasm() -> bool {
    let named = env::var_os("NASM").into_iter().chain(["nasm".into()]);
    named
        .into_iter()
        .any(|nasm| Command::new(nasm).arg("-v").output().is_ok_and(|o| o.status.success()))
}

/// What the last finished run of OpenH264's build script printed. Cargo keeps it beside our own.
fn openh264_log() -> Option<PathBuf> {
    let out = PathBuf::from(env::var_os("OUT_DIR")?);
    fs::read_dir(out.ancestors().nth(2)?)
        .ok()?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("openh264-sys2-"))
        .map(|entry| entry.path().join("output"))
        .filter_map(|log| Some((log.metadata().ok()?.modified().ok()?, log)))
        .max()
        .map(|(_, log)| log)
}

fn lacks_assembly(log: &Path) -> bool {
    fs::read_to_string(log).is_ok_and(|log| {
        log.contains("not using any assembly") || log.contains("NASM compilation disabled")
    })
}
