//! A container's view: the system's programs, the settings that they need, and the workspace.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::view::{Access, View};
use super::{SandboxConfig, Walls};

const HOST_NAME: &str = "container";
const PROGRAMS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /run/current-system \
                        /sys/devices/system/cpu /var/cache/fontconfig /var/lib/ca-certificates";
/// In `/etc`. A name that ends in `*` stands for all that start so.
const SETTINGS: &str = "alternatives ld.so.* resolv.conf nsswitch.conf gai.conf protocols services \
                        ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust \
                        pki/tls/certs crypto-policies localtime locale.alias os-release mime.types \
                        bash.bashrc inputrc terminfo vim python3* java-* perl fonts X11 xdg gtk-* \
                        dbus-1 chromium* opt/chrome opt/edge";

pub fn view(
    config: &SandboxConfig,
    program: &Path,
    own: &[&Path],
    data: &Path,
    walls: &Walls,
) -> io::Result<View> {
    let mut readable: Vec<_> = PROGRAMS.split(' ').map(PathBuf::from).chain(settings()).collect();
    if walls.is_browser {
        // Its extensions, and whatever else `browser_args` names.
        readable.extend(config.readable.iter().cloned());
    }
    let mut view = View::showing(readable, config, program, own, Some(data));
    view.host_name = Some(HOST_NAME);
    fs::create_dir_all(&walls.settings)?;
    for (name, text) in stand_ins(walls) {
        let file = walls.settings.join(name);
        // Programs that run have it mounted, and would see it half written.
        if fs::read_to_string(&file).ok().as_ref() != Some(&text) {
            fs::write(&file, text)?;
        }
        view.mounts.push((file, Path::new("/etc").join(name), Access::Read));
    }
    if let Some((mount, place)) = &walls.workspace {
        if !place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::remove_file(place);
            fs::create_dir_all(place)?;
        }
        let access = if mount.is_writable { Access::Write } else { Access::Read };
        view.mounts.push((mount.folder.clone(), place.clone(), access));
    }
    Ok(view)
}

fn settings() -> Vec<PathBuf> {
    let (starts, whole): (Vec<_>, Vec<_>) = SETTINGS.split(' ').partition(|it| it.ends_with('*'));
    let found = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name();
        starts.iter().any(|start| name.to_string_lossy().starts_with(start.trim_end_matches('*')))
    });
    let named = whole.iter().map(|name| Path::new("/etc").join(name));
    named.chain(found.map(|entry| entry.path())).collect()
}

/// The host's own would name its people and its neighbours.
fn stand_ins(walls: &Walls) -> [(&'static str, String); 5] {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let (name, home) = (Walls::USER, walls.home.display());
    let digits = walls.agent.to_string().replace(|c: char| !c.is_ascii_hexdigit(), "");
    [
        ("passwd", format!("{name}:x:{user}:{group}::{home}:/bin/sh\n")),
        ("group", format!("{name}:x:{group}:\n")),
        ("hostname", format!("{HOST_NAME}\n")),
        ("hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost\n")),
        ("machine-id", format!("{:0<32.32}\n", digits.to_lowercase())),
    ]
}
