//! Starts programs from the owner's list. They are not the agent's commands, so a take-over leaves
//! them running.

use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::Instrument;

use super::App;
use super::programs::{Program, Programs, describe};

const MAX_RUNNING: usize = 16;
/// Their home is the agent's file root, so keep them from loading settings and code from it.
const VARIABLES: [(&str, &str); 6] = [
    ("XDG_CONFIG_HOME", "/tmp/.config"),
    ("XDG_DATA_HOME", "/tmp/.data"),
    ("XDG_STATE_HOME", "/tmp/.state"),
    ("XDG_CACHE_HOME", "/tmp/.cache"),
    ("GSETTINGS_BACKEND", "memory"),
    ("PYTHONNOUSERSITE", "1"),
];

#[derive(Debug, Clone)]
pub struct AppState {
    pub name: String,
    /// How many copies.
    pub running: usize,
    /// Why it cannot start, or how its last run ended if that was badly.
    pub failure: Option<String>,
}

pub struct Apps {
    programs: Arc<Programs>,
    /// In the order of the list.
    states: Mutex<Vec<AppState>>,
}

impl Apps {
    pub fn new(programs: Arc<Programs>) -> Self {
        let state = |app: &App| AppState {
            name: app.name.clone(),
            running: 0,
            failure: app.find().is_none().then(|| not_installed(app)),
        };
        let states = Mutex::new(programs.config.desktops.apps.iter().map(state).collect());
        Self { programs, states }
    }

    pub fn states(&self) -> Vec<AppState> {
        self.lock().clone()
    }

    pub async fn launch(self: &Arc<Self>, name: &str) -> Result<(), String> {
        let Programs { config, agent, stop, tasks, .. } = &*self.programs;
        let list = &config.desktops.apps;
        let Some(at) = list.iter().position(|app| app.name == name) else {
            let names = Vec::from_iter(list.iter().map(|app| app.name.as_str())).join(", ");
            return Err(format!(
                "That program is not on this computer's list ({names}). Its owner can add it to \
                 `desktop_apps`."
            ));
        };
        let program = list[at].find().ok_or_else(|| not_installed(&list[at]))?;
        let failed = |error| format!("{name} did not start: {error}.");
        let home = config.file_root(*agent);
        let mut launch = self.programs.sandbox(&program, &home).await.map_err(failed)?;
        launch.set(VARIABLES);

        let mut states = self.lock();
        if stop.is_cancelled() {
            return Err("The desktop has stopped. Try again.".into());
        }
        if states.iter().map(|state| state.running).sum::<usize>() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} programs are open already. Close one first."));
        }
        // What it prints could quote a document.
        let unheard = [Stdio::null(), Stdio::null()];
        let program = self.programs.spawn(launch, &list[at].args, unheard).map_err(failed)?;
        states[at].running += 1;
        states[at].failure = None;
        tasks.spawn(self.clone().attend(at, program).in_current_span());
        Ok(())
    }

    async fn attend(self: Arc<Self>, at: usize, program: Program) {
        let crash = program.ended().await.filter(|status| !status.success());
        let mut states = self.lock();
        let state = &mut states[at];
        state.running -= 1;
        if let Some(status) = crash {
            let failure = format!("{} {}.", state.name, describe(status));
            tracing::warn!("{failure}");
            state.failure = Some(failure);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<AppState>> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_installed(app: &App) -> String {
    format!("{} is not installed on this computer.", app.name)
}
