//! Keeps downloads in the file root, while clients still find them where they expect.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::FileRoot;
use super::policy::text;

/// Where downloads go, under the file root, unless a client names another place in it.
pub const FOLDER: &str = "downloads";

/// A client's download behaviour for one browser context, confined to the file root.
#[derive(Debug, Clone, PartialEq)]
pub struct Behaviour {
    pub params: Value,
    /// The temporary folder in which Playwright will look for each download.
    artifacts: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    guid: String,
    state: String,
    file_path: Option<PathBuf>,
}

impl Behaviour {
    pub fn confine(method: &str, mut params: Value, root: &FileRoot) -> Result<Self, String> {
        let mut artifacts = None;
        if let Some(asked) = params["downloadPath"].as_str().map(PathBuf::from) {
            let inside = match root.resolve(&asked) {
                Some(inside) => inside,
                // Playwright asks for this on connecting, so refusing it would refuse Playwright.
                None if method.starts_with("Browser.") && params["behavior"] == "allowAndName" => {
                    artifacts = Some(asked).filter(|folder| is_playwright_folder(folder));
                    root.resolve(Path::new(FOLDER))
                        .ok_or_else(|| root.refusal("The downloads folder"))?
                }
                None => return Err(root.refusal("That download folder")),
            };
            params["downloadPath"] = text(inside);
        }
        Ok(Self { params, artifacts })
    }

    pub fn context(&self) -> &Value {
        &self.params["browserContextId"]
    }

    /// Links a finished download into Playwright's folder, if that is on this machine.
    pub fn hand_over(&self, progress: &Progress, root: &FileRoot) {
        let is_guid = progress.guid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let Some(artifacts) = self.artifacts.as_ref().filter(|folder| folder.is_dir()) else {
            return;
        };
        if progress.state != "completed" || !is_guid {
            return;
        }
        let by_guid = || Path::new(FOLDER).join(&progress.guid);
        let Some(file) = root.resolve(&progress.file_path.clone().unwrap_or_else(by_guid)) else {
            return;
        };
        match link(file, artifacts.join(&progress.guid)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                tracing::warn!(%error, "a download is in the file root, but not linked for its client");
            }
            _ => {}
        }
    }
}

fn is_playwright_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    folder.is_absolute() && name.starts_with("playwright-artifacts-")
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;

#[cfg(not(unix))]
use std::fs::hard_link as link;
