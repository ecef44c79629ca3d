//! Lists the owner's programs, and launches one.

use std::time::Duration;

use deskside_protocol::tools::call::ToolCode;
use tokio::time::{Instant, sleep};

use super::actions::fault;
use super::windows::is_browser;
use super::{LOOK_EVERY, Outcome, Turn, refused};
use crate::desktop::{AppState, Display};

const WINDOW_WITHIN: Duration = Duration::from_secs(20);

pub fn list(display: &Display) -> String {
    let line = |app: &AppState| match (app.running, &app.failure) {
        (0, Some(how)) => format!("{}: {how}", app.name),
        (0, None) => app.name.clone(),
        _ => format!("{}: running", app.name),
    };
    match display.apps().iter().map(line).collect::<Vec<_>>().join("\n") {
        none if none.is_empty() => {
            "This desktop offers no programs. Its computer's owner lists them in the setting \
             `desktop_apps`."
                .into()
        }
        lines => lines,
    }
}

/// A line for each program that has crashed, or cannot start.
pub fn failures(display: &Display) -> String {
    let failed = display.apps().into_iter().filter(|app| app.running == 0);
    failed.filter_map(|app| Some(format!("[{} See apps.]\n", app.failure?))).collect()
}

impl Turn<'_> {
    /// Waits for its window, or for it to end.
    pub(super) async fn launch(&mut self, name: &str) -> Outcome<()> {
        let display = self.display.clone();
        let state = || display.apps().into_iter().find(|app| app.name == name);
        let Some(was) = state() else {
            let detail = format!("There is no such program.\n{}", list(&display));
            return Err(refused(ToolCode::NotFound, detail));
        };
        let act = self.computer.describe(self.call, &format!("Launch {name}"), &[]);
        self.begun.begin(self.call, act)?;
        display.hands.may_act().await.map_err(fault)?;
        let before = self.scene().await?;
        self.before = Some(before.clone());
        display.launch(name).await.map_err(|why| refused(ToolCode::Failed, why))?;
        let until = Instant::now() + WINDOW_WITHIN;
        while Instant::now() < until {
            let windows = self.windows.stack().await?.windows;
            let is_known = |id: u32| before.stack.windows.iter().any(|it| it.id == id);
            // On a desktop that has just started, the browser's window is new too.
            if windows.iter().any(|it| !is_known(it.id) && !is_browser(&it.program)) {
                break;
            }
            match state().filter(|now| now.running <= was.running).map(|now| now.failure) {
                Some(Some(how)) => return Err(refused(ToolCode::Failed, how)),
                // It has handed over to a copy that was running.
                Some(None) => break,
                None => sleep(LOOK_EVERY).await,
            }
        }
        Ok(())
    }
}
