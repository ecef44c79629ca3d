//! Which folders may be workspaces. The node's owner decides that, whatever the server asks.

use std::path::{Path, PathBuf};

use deskside_protocol::containers::{Container, Workspace, WorkspaceMode};

use super::record;
use crate::Config;
use crate::sandbox::Mount;

/// The workspace by its real path, if the owner allows it.
pub fn allowed(config: &Config, asked: &Workspace) -> Result<Workspace, String> {
    let settings = config.sandbox.settings();
    let secrets = settings.hidden.iter().chain([&config.data_dir]);
    let folder = resolve(&asked.folder, &settings.workspaces, secrets)?;
    Ok(Workspace { folder, mode: asked.mode })
}

/// Checked at each use, so that an owner who takes a folder off the list takes it away.
pub fn mounted(config: &Config, container: &Container) -> Result<Option<Mount>, String> {
    let Some(workspace) = container.workspace.as_ref().filter(|it| is_mount(it)) else {
        return Ok(None);
    };
    if allowed(config, workspace).as_ref() != Ok(workspace) {
        return Err(format!(
            "This container's workspace, {}, has gone, or the computer's owner no longer allows \
             it. Have it put back, or remove the container.",
            workspace.folder
        ));
    }
    let is_writable = workspace.mode == WorkspaceMode::Mounted;
    Ok(Some(Mount { folder: workspace.folder.clone().into(), is_writable }))
}

/// An agent that can write above another's workspace could swap it for a link to anywhere.
pub fn check_nesting(config: &Config, new: Option<&Workspace>) -> Result<(), String> {
    let Some(new) = new else { return Ok(()) };
    let others = record::all(config).filter_map(|(_, container)| container.workspace);
    match others.filter(is_mount).find(|other| is_above(other, new) || is_above(new, other)) {
        Some(other) => Err(format!(
            "Another container has {}, and no workspace may lie inside one that is writable. \
             Name that same folder, or one apart from it.",
            other.folder
        )),
        None => Ok(()),
    }
}

fn is_mount(workspace: &Workspace) -> bool {
    workspace.mode != WorkspaceMode::Copied
}

fn is_above(outer: &Workspace, inner: &Workspace) -> bool {
    outer.mode == WorkspaceMode::Mounted
        && inner.folder != outer.folder
        && Path::new(&inner.folder).starts_with(&outer.folder)
}

fn resolve<'a>(
    asked: &str,
    listed: &[PathBuf],
    secrets: impl Iterator<Item = &'a PathBuf>,
) -> Result<String, String> {
    if listed.is_empty() {
        return Err("This computer allows no folder as a workspace. Its owner can list some in \
                    the node's `workspace_folders` setting."
            .into());
    }
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    // One answer for what is missing and what is outside, which tells nothing of the outside.
    let found = Path::new(asked).canonicalize().ok().filter(|found| {
        Path::new(asked).is_absolute()
            && found.is_dir()
            && listed.iter().any(|folder| found.starts_with(real(folder)))
    });
    let Some(folder) = found.as_deref().and_then(Path::to_str) else {
        let listed: Vec<_> = listed.iter().map(|folder| folder.to_string_lossy()).collect();
        return Err(format!(
            "{asked} is not a folder within {}. Give the whole path of one that exists there, or \
             ask the computer's owner to add to `workspace_folders`.",
            listed.join(" or ")
        ));
    };
    if secrets.map(real).any(|it| it.starts_with(folder) || Path::new(folder).starts_with(it)) {
        return Err(format!(
            "{asked} overlaps Deskside's data, its settings or `sandbox_hidden`. Name a folder \
             apart from them."
        ));
    }
    Ok(folder.to_owned())
}
