//! What a client may ask of the browser.

use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use super::FileRoot;
use super::downloads::Behaviour;
use super::message::Command;

/// Each would give a page or a client a way round the node.
const REFUSED: &[&str] = &[
    "Browser.crash",
    "Browser.crashGpuProcess",
    "Browser.executeBrowserCommand",
    "Target.exposeDevToolsProtocol",
    "Target.openDevTools",
    "Target.sendMessageToTarget",
    "Target.setRemoteLocations",
];
const REFUSED_DOMAINS: &[&str] = &["Extensions", "PWA", "Tethering"];

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Forward,
    /// Forward with these parameters, so that the browser reads exactly what was checked.
    Checked(Value),
    Downloads(Behaviour),
    /// The client asked to close the browser, which outlives it.
    Disconnect,
}

/// The error says why the command is refused.
pub fn judge(command: &Command, root: &FileRoot) -> Result<Verdict, String> {
    let method = &*command.method;
    let domain = method.split('.').next().unwrap_or_default();
    if REFUSED.contains(&method) || REFUSED_DOMAINS.contains(&domain) {
        return Err(format!("Deskside refuses {method}: it would bypass the agent's endpoint"));
    }
    let check: fn(&mut Value, &FileRoot) -> Result<(), String> = match method {
        "Browser.close" => return Ok(Verdict::Disconnect),
        "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => {
            return Behaviour::confine(method, params(command)?, root).map(Verdict::Downloads);
        }
        "Page.navigate"
        | "Target.createTarget"
        | "Network.loadNetworkResource"
        | "Fetch.continueRequest"
        | "Network.continueInterceptedRequest" => |params, root| address(params, root),
        "DOM.setFileInputFiles" => |params, root| files(params.get_mut("files"), root),
        "Input.dispatchDragEvent" => |params, root| files(params.pointer_mut("/data/files"), root),
        "Target.attachToTarget" => |params, _| flat(params),
        "Target.setAutoAttach" => {
            |params, _| if params["autoAttach"] == false { Ok(()) } else { flat(params) }
        }
        _ => return Ok(Verdict::Forward),
    };
    let mut params = params(command)?;
    check(&mut params, root)?;
    Ok(Verdict::Checked(params))
}

/// Whether a checked command may leave a page that can ask for files itself. No web page can.
pub fn may_reach_files(params: &Value) -> bool {
    let url = params["url"].as_str().and_then(|url| Url::parse(url).ok());
    let is_drop = params.get("data").is_some();
    is_drop || url.is_some_and(|url| url.scheme() == "file")
}

fn params(command: &Command) -> Result<Value, String> {
    super::message::read(command.params.map_or("{}", |params| params.get()))
        .ok_or_else(|| format!("The parameters of {} cannot be read", command.method))
}

fn flat(params: &Value) -> Result<(), String> {
    if params["flatten"] == true {
        return Ok(());
    }
    Err("Deskside carries flat sessions only: pass \"flatten\": true".into())
}

fn address(params: &mut Value, root: &FileRoot) -> Result<(), String> {
    let Some(text) = params["url"].as_str().filter(|text| !text.is_empty()) else { return Ok(()) };
    let url = Url::parse(text).map_err(|why| format!("Cannot navigate to invalid URL: {why}"))?;
    may_open(&url, root)
}

pub fn may_open(url: &Url, root: &FileRoot) -> Result<(), String> {
    let is_web = |url: &str| url.starts_with("http://") || url.starts_with("https://");
    match url.scheme() {
        "http" | "https" | "data" | "javascript" => Ok(()),
        "about" if url.path() == "blank" => Ok(()),
        "blob" if is_web(url.path()) || url.path().starts_with("null/") => Ok(()),
        "view-source" if is_web(url.path()) => Ok(()),
        // Any real page of the browser's own could navigate on to its settings.
        "chrome" if url.host_str() == Some("crash") => Ok(()),
        "file" if root.holds(url) => Ok(()),
        "file" => Err(root.refusal("That file")),
        scheme => Err(format!(
            "Deskside does not open this {scheme}: address. Use http, https, data, about:blank, \
             or a file in the agent's file root"
        )),
    }
}

fn files(list: Option<&mut Value>, root: &FileRoot) -> Result<(), String> {
    for file in list.and_then(Value::as_array_mut).into_iter().flatten() {
        let inside = file.as_str().map(Path::new).and_then(|path| root.resolve(path));
        *file = text(inside.ok_or_else(|| root.refusal("A file to upload"))?);
    }
    Ok(())
}

pub fn text(path: PathBuf) -> Value {
    path.to_string_lossy().into()
}
