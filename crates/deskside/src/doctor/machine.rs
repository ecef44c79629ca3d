//! The browser, the encoder and the data folder.

use deskside_node::picture::{Library, simd, try_encoder};
use deskside_node::{NoBrowser, Trial, find_browser, try_browser};

use super::Check;
use crate::settings::Settings;

const LOW_DISK_BYTES: u64 = 500_000_000;

pub async fn browser(settings: &Settings) -> Check {
    const NAME: &str = "browser";
    let program = match find_browser(&settings.browser) {
        Ok(program) => program,
        Err(why) => {
            let found = match why {
                NoBrowser::NotThere(path) => format!("{} is not a program.", path.display()),
                NoBrowser::NoneInstalled => "There is none on PATH or in the usual places.".into(),
            };
            let advice = "Install Chromium, Chrome or Edge, or give its path in `browser`.";
            return Check::fail(NAME, found, advice);
        }
    };
    let path = program.display();
    match try_browser(&program, &settings.browser, &settings.limits, &settings.sandbox()).await {
        Ok(Trial { version, sandboxed: true }) => {
            Check::ok(NAME, format!("{path} starts. {version}").trim_end())
        }
        Ok(Trial { version, sandboxed: false }) => Check::warn(
            NAME,
            format!("{path} starts, but without its sandbox. {version}").trim_end(),
            "Run Deskside as a user other than root, with no `--no-sandbox` in `browser_args`.",
        ),
        Err(why) => Check::fail(
            NAME,
            format!("{path} does not start: {why}"),
            "Check `browser_args`, reinstall the browser, or give another in `browser`.",
        ),
    }
}

pub fn encoder(settings: &Settings) -> Check {
    const NAME: &str = "encoder";
    if let Some(path) = &settings.openh264_library {
        let name = path.display();
        return match Library::load(path).and_then(try_encoder) {
            Ok(()) => Check::ok(NAME, format!("Cisco's OpenH264, from {name}.")),
            Err(why) => Check::fail(
                NAME,
                format!("{name} cannot be used: {why}"),
                "Point `openh264_library` at Cisco's unpacked 2.6.0 library for this platform, or \
                 remove the setting.",
            ),
        };
    }
    let rebuild = "Install nasm, run `cargo clean --release -p openh264-sys2` and build again \
                   without OPENH264_NO_ASM. Or give Cisco's library in `openh264_library`.";
    match (try_encoder(Library::built_in()), simd()) {
        (Ok(()), Some(simd)) => {
            Check::ok(NAME, format!("The built-in OpenH264, with SIMD ({simd})."))
        }
        (Ok(()), None) => Check::warn(
            NAME,
            "The built-in OpenH264 has no SIMD, which makes it about three times slower.",
            rebuild,
        ),
        (Err(why), _) => Check::fail(NAME, format!("The built-in OpenH264 fails: {why}"), rebuild),
    }
}

pub fn data(settings: &Settings) -> Check {
    const NAME: &str = "data";
    const ADVICE: &str =
        "Make it a folder that this user can write to, or choose another with `--data`.";
    let Some(folder) = settings.data_folder().ok().and_then(|it| std::path::absolute(it).ok())
    else {
        return Check::fail(
            NAME,
            "This user has no home folder.",
            "Choose a folder with `--data`.",
        );
    };
    // `up` makes what is missing.
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let name = folder.display();
    let free = deskside_signaling::free_bytes(nearest).unwrap_or(u64::MAX);
    match tempfile::tempfile_in(nearest) {
        Ok(_) if free < LOW_DISK_BYTES => Check::warn(
            NAME,
            format!("The disk of {name} has {} MB free.", free / 1_000_000),
            "Free some space. On a full disk nobody can begin to watch or take over.",
        ),
        Ok(_) if nearest == folder => Check::ok(NAME, format!("{name} can be written to.")),
        Ok(_) => Check::ok(NAME, format!("{name} can be made.")),
        Err(error) => {
            Check::fail(NAME, format!("{name} cannot be written to: {}.", error.kind()), ADVICE)
        }
    }
}
