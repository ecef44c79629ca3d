//! Which server to call, and with what token.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Context;
use serde_json::Value;

use super::Flags;
use super::client::{Client, Failure, Outcome};

const ADDRESS_FILE: &str = "address";
const TOKENS_FILE: &str = "tokens.json";

/// Leaves the server's address in its data folder. It counts only while the result is held, so
/// that no token is sent to whatever listens on that port later.
pub fn announce(data: &Path, url: &str) -> anyhow::Result<File> {
    let path = data.join(ADDRESS_FILE);
    let held = fs::write(&path, url).and_then(|()| File::open(&path)).and_then(|file| {
        file.lock_shared()?;
        Ok(file)
    });
    held.with_context(|| {
        format!("cannot write {}: make it writable, or choose another --data", path.display())
    })
}

pub(super) fn connect(Flags { url, token, data, config, .. }: Flags) -> Outcome<Client> {
    // An empty variable is how shells and container files leave one unset.
    let [url, token] = [url, token].map(|given| given.filter(|text| !text.trim().is_empty()));
    if let Some(url) = url {
        if data.is_some() || config.is_some() {
            let detail = "both an address (--url or DESKSIDE_URL) and a data folder are given. \
                          Leave one out.";
            return Err(Failure::new("bad-request", detail));
        }
        // The data folder's token is for its own server alone.
        let detail = "an address needs a token. Make one under Settings, and set DESKSIDE_TOKEN.";
        return Client::new(&url, &token.ok_or_else(|| Failure::new("unauthenticated", detail))?);
    }
    let settings = crate::configure(config, [("data", data)])
        .map_err(|errors| Failure::new("bad-request", errors.join("; ")))?;
    let folder =
        settings.data_folder().map_err(|error| Failure::new("bad-request", error.to_string()))?;
    let url = running_in(&folder)?;
    Client::new(&url, &token.map_or_else(|| owner_token(&folder), Ok)?)
}

/// The address of the server that runs on `folder`, if one does.
pub fn announced(folder: &Path) -> std::io::Result<Option<String>> {
    let path = folder.join(ADDRESS_FILE);
    match File::open(&path).map(|file| file.try_lock()) {
        Ok(Err(fs::TryLockError::WouldBlock)) => fs::read_to_string(&path).map(Some),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
        _ => Ok(None),
    }
}

fn running_in(folder: &Path) -> Outcome<String> {
    let cause = match announced(folder) {
        Ok(Some(url)) => return Ok(url),
        Ok(None) => format!("no server is running on the data folder {}", folder.display()),
        Err(error) => format!("cannot read {}: {error}", folder.join(ADDRESS_FILE).display()),
    };
    let way_out = "Name a running server with --data, or with --url and --token.";
    Err(Failure::new("unreachable", format!("{cause}. {way_out}")))
}

fn owner_token(folder: &Path) -> Outcome<String> {
    let path = folder.join(TOKENS_FILE);
    let tokens = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    tokens.and_then(|tokens: Value| Some(tokens["owner_token"].as_str()?.to_owned())).ok_or_else(
        || {
            let detail = format!("cannot read owner_token in {}. Give --token.", path.display());
            Failure::new("unauthenticated", detail)
        },
    )
}
