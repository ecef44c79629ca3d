//! Lays the file, the environment and the flags over the defaults, and reports every mistake.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use deskside_protocol::limits::Limit;
use deskside_signaling::SignInConfig;
use toml::Value;

use super::table::{General, Setting};
use super::{Settings, file, parse};

const PREFIX: &str = "DESKSIDE_";
const CONFIG_VARIABLE: &str = "DESKSIDE_CONFIG";
const TEST_PREFIX: &str = "DESKSIDE_TEST_";
/// These tell the command line and the load tester which server to call.
const REMOTE_VARIABLES: [&str; 4] =
    ["DESKSIDE_URL", "DESKSIDE_TOKEN", "DESKSIDE_LOAD_TOKEN", "DESKSIDE_LOAD_CDP_URL"];

#[derive(Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub environment: Vec<(OsString, OsString)>,
    /// Each is named as its setting is.
    pub flags: Vec<(&'static str, String)>,
}

#[derive(Debug, Default)]
pub struct Loaded {
    pub settings: Settings,
    pub warnings: Vec<String>,
}

pub fn load(sources: Sources) -> Result<Loaded, Vec<String>> {
    // An empty variable is how shells and container files leave one unset.
    let variables: Vec<_> = sources
        .environment
        .into_iter()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, value)| name.starts_with(PREFIX) && !value.is_empty())
        .filter(|(name, _)| !name.starts_with(TEST_PREFIX))
        .filter(|(name, _)| !REMOTE_VARIABLES.contains(&name.as_str()))
        .collect();
    let (mut config, variables): (Vec<_>, Vec<_>) =
        variables.into_iter().partition(|(name, _)| name == CONFIG_VARIABLE);

    let mut loader = Loader::default();
    let file = sources.file.or_else(|| Some(config.pop()?.1.into()));
    if let Some(path) = &file {
        loader.file(path);
    }
    for (name, value) in variables {
        loader.variable(&name, value);
    }
    for (name, value) in sources.flags {
        let setting = find(name).expect("each flag is a setting");
        loader.set(setting, &value.into(), &format!("--{name}"));
    }
    if let Some(file) = file {
        loader.loaded.settings.hide_file(file);
    }
    let Settings { turn, sign_in: SignInConfig { oidc, .. }, model, .. } = &loader.loaded.settings;
    let pairs = [
        ("turn_urls", !turn.urls.is_empty(), "turn_secret", turn.secret.is_some()),
        ("oidc_issuer", oidc.issuer.is_some(), "oidc_client_id", oidc.client_id.is_some()),
        ("model_url", model.url.is_some(), "model_name", model.name.is_some()),
        (
            "model_input_price",
            model.input_price.is_some(),
            "model_output_price",
            model.output_price.is_some(),
        ),
    ];
    for (one, has_one, other, has_other) in pairs {
        if loader.errors.is_empty() && has_one != has_other {
            loader.errors.push(format!("`{one}` and `{other}` go together: set both, or neither"));
        }
    }
    let Settings { front, public_url, s3, .. } = &loader.loaded.settings;
    if loader.errors.is_empty() {
        loader.errors.extend(s3.fault().map(String::from));
        loader.errors.extend(front.tls.mistake(public_url.as_ref()).map(String::from));
    }
    if loader.errors.is_empty() { Ok(loader.loaded) } else { Err(loader.errors) }
}

#[derive(Default)]
struct Loader {
    loaded: Loaded,
    errors: Vec<String>,
}

impl Loader {
    fn file(&mut self, path: &Path) {
        let table = match file::read(path) {
            Ok(table) => table,
            Err(error) => return self.errors.push(error),
        };
        for (name, value) in &table {
            let place = format!("`{name}` in {}", path.display());
            if value.is_table() {
                self.errors.push(format!("{place} is a section, but settings are top-level keys"));
            } else if let Some(setting) = find(name) {
                self.set(setting, value, &place);
            } else {
                let hint = match nearest(name) {
                    Some(near) => format!("Did you mean `{near}`?"),
                    None => "docs/settings.md lists them.".into(),
                };
                self.errors.push(format!("{place} is not a setting. {hint}"));
            }
        }
    }

    fn variable(&mut self, variable: &str, value: OsString) {
        let name = variable[PREFIX.len()..].to_ascii_lowercase();
        match (find(&name), value.into_string()) {
            (Some(setting), Ok(value)) => self.set(setting, &value.into(), variable),
            (Some(_), Err(_)) => self.errors.push(format!("{variable} is not UTF-8 text")),
            (None, _) => match nearest(&name).map(str::to_ascii_uppercase) {
                Some(near) => self
                    .errors
                    .push(format!("{variable} is not a setting. Did you mean {PREFIX}{near}?")),
                // Others share the prefix: scripts, and Kubernetes for a service of this name.
                None => self.loaded.warnings.push(format!("{variable} is not a setting: ignored")),
            },
        }
    }

    /// Messages name the `place` and never the value, which could hold a password.
    fn set(&mut self, setting: Setting, value: &Value, place: &str) {
        match setting {
            Setting::General(general) => {
                if (general.set)(&mut self.loaded.settings, value).is_none() {
                    let entry =
                        bad_entry(general, value).map(|n| format!(": its entry {n} is not one"));
                    let (allowed, entry) = (general.allowed, entry.unwrap_or_default());
                    self.errors.push(format!("{place} must be {allowed}{entry}"));
                }
            }
            Setting::Limit(&Limit { min, max, field, .. }) => {
                let Some(given) = parse::number(value) else {
                    let error = format!("{place} must be a whole number from {min} to {max}");
                    return self.errors.push(error);
                };
                let clamped = given.clamp(min.into(), max.into());
                if clamped != given {
                    let warning = format!("{place} must be from {min} to {max}: using {clamped}");
                    self.loaded.warnings.push(warning);
                }
                *field(&mut self.loaded.settings.limits) = clamped as u32;
            }
        }
    }
}

/// The place, from 1, of the first entry that a list setting does not take.
fn bad_entry(general: &General, value: &Value) -> Option<usize> {
    let takes = |entries: &[String]| {
        (general.set)(&mut Settings::default(), &entries.to_vec().into()).is_some()
    };
    let entries = match value.as_str().map(str::trim) {
        // A switch may hold commas.
        Some(words) if words.starts_with('-') => words.split_whitespace().map(Into::into).collect(),
        _ => parse::list(value)?,
    };
    let is_list = takes(&[]);
    entries.chunks(1).position(|entry| is_list && !takes(entry)).map(|index| index + 1)
}

fn find(name: &str) -> Option<Setting> {
    Setting::all().find(|setting| setting.name() == name)
}

/// The setting that `name` is a slip for: about one wrong letter in four at most.
fn nearest(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase().replace(['-', ' '], "_");
    Setting::all()
        .map(|setting| (strsim::damerau_levenshtein(&name, setting.name()), setting.name()))
        .filter(|(distance, known)| *distance <= known.len() / 4)
        .min()
        .map(|(_, known)| known)
}
