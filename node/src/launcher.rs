//! The one way that a node starts a child process.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs, io};

use deskside_protocol::AgentId;
use deskside_protocol::profile::Isolation;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::sandbox::{Guest, Sandbox, Tenancy, Walls, Wrapper};
use crate::{Config, Desktops, container, profile};

/// All that a confined shell inherits, with `LC_*`: any other variable could be a credential.
const FOR_SHELLS: &str = "PATH LANG LANGUAGE TZ USER LOGNAME SHELL SSL_CERT_FILE SSL_CERT_DIR \
                          HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// How much of its standard error is kept, to say why a program did not start.
const COMPLAINT_BYTES: u64 = 16 << 10;

/// How to start a program in its sandbox. Keep it until the program has ended.
///
/// Spawn from a thread that lasts, as the runtime's workers do: the kernel ends the sandbox with
/// the thread that started it.
pub struct Launch {
    pub program: OsString,
    /// The program's own arguments follow these.
    pub args: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    /// It has no `/dev/shm`, which it would share with other agents.
    pub lacks_shared_memory: bool,
    _scratch: Option<TempDir>,
    tenancy: Option<Tenancy>,
}

/// An agent's browser, which has its profile and its file root.
pub async fn browser(config: &Config, agent: AgentId, program: &Path) -> io::Result<Launch> {
    let own = [config.profile_dir(agent), config.file_root(agent)];
    let mut launch = for_agent(config, agent, Guest::Browser, program, &[&own[0], &own[1]]).await?;
    if let Some(seat) = Desktops::seat(config, agent) {
        // With its window, the agent has more of the browser than CDP would give.
        launch.inherit_as_a_shell();
        seat.admit(&mut launch)?;
    }
    Ok(launch)
}

/// An agent's shell, which has only its file root.
pub async fn shell(config: &Config, agent: AgentId, program: &Path) -> io::Result<Launch> {
    let seat = Desktops::seat(config, agent);
    if seat.is_some() {
        config.desktops.wake(agent).await;
    }
    let home = config.file_root(agent);
    let mut launch = for_agent(config, agent, Guest::Shell, program, &[&home]).await?;
    seat.map_or(Ok(()), |seat| seat.admit(&mut launch))?;
    Ok(launch)
}

/// A program of an agent's desktop. Like a browser it has no terminal, and like a shell it
/// inherits next to nothing.
#[cfg(target_os = "linux")]
pub async fn on_desktop(
    config: &Config,
    agent: AgentId,
    program: &Path,
    home: &Path,
) -> io::Result<Launch> {
    let mut launch = for_agent(config, agent, Guest::Browser, program, &[home]).await?;
    launch.inherit_as_a_shell();
    launch.set([("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
    Ok(launch)
}

/// A browser that belongs to no agent.
pub fn trial(sandbox: &Sandbox, program: &Path, profile: &Path) -> io::Result<Launch> {
    Launch::new(sandbox, Guest::Browser, program, &[profile], profile, None)
}

/// Waits for a reset that is under way.
async fn for_agent(
    config: &Config,
    agent: AgentId,
    guest: Guest,
    program: &Path,
    own: &[&Path],
) -> io::Result<Launch> {
    let tenancy = config.sandbox.tenants.of(agent).enter().await;
    profile::note_use(config, agent);
    own.iter().try_for_each(|folder| prepare(folder))?;
    // As a tenant, so that any later change to the container ends this program.
    let walls = container::walls(config, agent, own)?;
    let launch =
        Launch::new(&config.sandbox, guest, program, own, &config.data_dir, walls.as_ref())?;
    Ok(Launch { tenancy: Some(tenancy), ..launch })
}

/// An agent that locked its own folder would otherwise make the node's shell look broken to all.
fn prepare(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(folder)?.permissions().mode();
        fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}

impl Launch {
    /// The first of its `own` folders is the guest's home.
    fn new(
        sandbox: &Sandbox,
        guest: Guest,
        program: &Path,
        own: &[&Path],
        data: &Path,
        walls: Option<&Walls>,
    ) -> io::Result<Self> {
        let Wrapper { words, scratch } = sandbox.wrap(guest, program, own, data, walls)?;
        let is_confined = sandbox.isolation() != Isolation::None;
        let mut variables: Vec<_> = env::vars_os()
            .filter(|(name, _)| !is_setting(name) && (!is_confined || is_inherited(guest, name)))
            .map(without_proxy_credentials)
            .collect();
        if walls.is_some() {
            variables.retain(|(name, _)| is_inherited(Guest::Shell, name));
            variables.extend(["USER", "LOGNAME"].map(|name| (name.into(), Walls::USER.into())));
        }
        if is_confined {
            let temporary = scratch.as_ref().map_or(Path::new("/tmp"), TempDir::path);
            variables.push(("TMPDIR".into(), temporary.into()));
        }
        if is_confined || guest == Guest::Shell {
            variables.push(("HOME".into(), own[0].into()));
        }
        let mut args = words;
        args.push(program.into());
        Ok(Self {
            program: args.remove(0),
            args,
            env: variables,
            cwd: own[0].to_owned(),
            lacks_shared_memory: scratch.is_some(),
            _scratch: scratch,
            tenancy: None,
        })
    }

    /// A command that starts the program by way of `through`, which runs inside the sandbox.
    pub fn command_through(&self, through: &[&str]) -> Command {
        let mut words: Vec<&OsStr> = vec![&self.program];
        words.extend(self.args.iter().map(OsString::as_os_str));
        let program = words.pop();
        words.extend(through.iter().map(OsStr::new).chain(program));
        let mut command = command(words[0]);
        command.args(&words[1..]).env_clear().envs(self.env.clone()).current_dir(&self.cwd);
        command
    }

    fn inherit_as_a_shell(&mut self) {
        self.env.retain(|(name, _)| name == "HOME" || is_inherited(Guest::Shell, name));
    }

    pub fn set<'a>(&mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }

    /// Shows `folder` at a `place` in the guest's own `/tmp`. Only for bubblewrap, whose `option`
    /// says how.
    pub fn mount(&mut self, option: &str, folder: &Path, place: &str) {
        self.add_options([option.into(), folder.into(), place.into()]);
    }

    /// Lets the guest learn the ids that the node has for processes, and nothing else about them.
    #[cfg(target_os = "linux")]
    pub fn share_process_ids(&mut self) {
        self.args.retain(|word| word != "--unshare-pid");
        self.add_options(["--tmpfs".into(), "/proc".into()]);
    }

    /// The last two words are `--` and the program.
    fn add_options<const N: usize>(&mut self, words: [OsString; N]) {
        let end = self.args.len().saturating_sub(2);
        self.args.splice(end..end, words);
    }

    /// Resolves when a reset is waiting for this program to end.
    pub fn evicted(&self) -> impl Future<Output = ()> + use<> {
        let evicted = self.tenancy.as_ref().map(Tenancy::evicted);
        async move {
            match evicted {
                Some(evicted) => evicted.await,
                None => std::future::pending().await,
            }
        }
    }
}

fn is_setting(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"DESKSIDE_")
}

/// The name and password in a proxy's address are the node's own.
fn without_proxy_credentials((name, value): (OsString, OsString)) -> (OsString, OsString) {
    let is_proxy = name.to_string_lossy().to_ascii_uppercase().ends_with("_PROXY");
    let text = value.to_string_lossy();
    match text.rsplit_once('@').filter(|_| is_proxy) {
        Some((before, host)) => {
            let scheme = before.find("://").map_or("", |at| &before[..at + 3]);
            (name, format!("{scheme}{host}").into())
        }
        None => (name, value),
    }
}

fn is_inherited(guest: Guest, name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    match guest {
        Guest::Shell => name.starts_with("LC_") || FOR_SHELLS.split(' ').any(|kept| kept == name),
        // These name places that it cannot reach.
        Guest::Browser => {
            !["XDG_", "DBUS_"].iter().any(|prefix| name.starts_with(prefix))
                && !["HOME", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY"].contains(&&*name)
        }
    }
}

/// A command that sees none of Deskside's settings, and whose process ends with its handle.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| is_setting(name)) {
        command.env_remove(name);
    }
    // Ctrl+C then reaches the node alone, which stops its children in order.
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    command
}

/// Later output is read and dropped: it can quote a page.
pub async fn first_bytes(mut stderr: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut first = Vec::new();
    let _ = (&mut stderr).take(COMPLAINT_BYTES).read_to_end(&mut first).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_gets_a_proxy_without_its_credentials() {
        for (name, given, kept) in [
            ("HTTPS_PROXY", "http://me:p@ss@proxy:3128/", "http://proxy:3128/"),
            ("all_proxy", "me:pass@proxy:1080", "proxy:1080"),
            ("HTTP_PROXY", "http://proxy", "http://proxy"),
            ("LANG", "de_DE@euro", "de_DE@euro"),
        ] {
            assert_eq!(without_proxy_credentials((name.into(), given.into())).1, kept);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_its_agent_locked_is_opened_again() {
        use std::os::unix::fs::PermissionsExt;
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o050)).unwrap();
        prepare(folder.path()).unwrap();
        assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o750);
    }
}
