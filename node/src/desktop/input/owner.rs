//! The person at the machine: their input is any that these hands did not make.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use deskside_protocol::input::{ALT, CONTROL, SHIFT};
use tokio::sync::watch;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{ConnectionExt, Device, EventMask, XIEventMask};
use x11rb::protocol::xproto::Keycode;
use x11rb::rust_connection::RustConnection;

use super::chord::{ENTER, ESCAPE, MODIFIERS};
use super::keyboard::Keyboard;

pub const STOP_KEYS: &str = "Ctrl+Alt+Shift+Esc";
pub const RESUME_KEYS: &str = "Ctrl+Alt+Shift+Enter";
const HELD_FOR_BOTH: u8 = CONTROL | ALT | SHIFT;

/// Whether the person has stopped the agent. A file keeps that across restarts.
#[derive(Clone)]
pub struct Switch {
    pub is_stopped: watch::Sender<bool>,
    file: PathBuf,
}

impl Switch {
    pub fn new(file: PathBuf) -> Self {
        Self { is_stopped: watch::Sender::new(file.exists()), file }
    }

    fn set(&self, is_stopped: bool) {
        if self.is_stopped.send_replace(is_stopped) == is_stopped {
            return;
        }
        let (kept, did) = match is_stopped {
            true => (fs::write(&self.file, ""), "stopped"),
            false => (fs::remove_file(&self.file), "resumed"),
        };
        tracing::warn!("the person at this machine has {did} the use of its screen");
        if let Err(error) = kept {
            tracing::error!(%error, file = %self.file.display(), "a restart will forget that");
        }
    }
}

pub struct Owner {
    pub switch: Switch,
    held: HashSet<Keycode>,
    /// The display has the layout of the keyboard that was used last.
    pub typed_last: bool,
}

impl Owner {
    /// Raw events come whichever window has the focus, or a grab.
    pub fn watch(connection: &RustConnection, screen: usize, switch: Switch) -> io::Result<Self> {
        let version = connection.xinput_xi_query_version(2, 2).ok().and_then(|it| it.reply().ok());
        if version.is_none_or(|it| (it.major_version, it.minor_version) < (2, 1)) {
            return Err(io::Error::other("its X server lacks the extension XInput 2.1"));
        }
        let mask = XIEventMask::RAW_KEY_PRESS
            | XIEventMask::RAW_KEY_RELEASE
            | XIEventMask::RAW_BUTTON_PRESS
            | XIEventMask::RAW_BUTTON_RELEASE
            | XIEventMask::RAW_MOTION
            | XIEventMask::RAW_TOUCH_BEGIN;
        let masks = [EventMask { deviceid: Device::ALL.into(), mask: vec![mask] }];
        let selected =
            connection.xinput_xi_select_events(connection.setup().roots[screen].root, &masks);
        selected.map_err(io::Error::other)?.check().map_err(io::Error::other)?;
        Ok(Self { switch, held: HashSet::new(), typed_last: true })
    }

    /// Takes an event that these hands did not cause, and says whether it is the person's input.
    pub fn notice(&mut self, event: &Event, keyboard: &Keyboard) -> bool {
        // Each comes again from the master device, and late if a grab has frozen that.
        match event {
            Event::XinputRawKeyPress(it) if it.deviceid == it.sourceid => {
                self.press(it.detail as Keycode, keyboard);
                true
            }
            Event::XinputRawKeyRelease(it) if it.deviceid == it.sourceid => {
                self.held.remove(&(it.detail as Keycode));
                true
            }
            Event::XinputRawButtonPress(it)
            | Event::XinputRawButtonRelease(it)
            | Event::XinputRawMotion(it) => it.deviceid == it.sourceid,
            Event::XinputRawTouchBegin(_) => true,
            _ => false,
        }
    }

    fn press(&mut self, key: Keycode, keyboard: &Keyboard) {
        self.typed_last = true;
        self.held.insert(key);
        let held: Vec<_> = self.held.iter().filter_map(|key| keyboard.symbol_of(*key)).collect();
        let mut needed = MODIFIERS.iter().filter(|(bit, ..)| bit & HELD_FOR_BOTH != 0);
        if needed.all(|(.., sides)| sides.iter().any(|side| held.contains(side))) {
            match keyboard.symbol_of(key) {
                Some(ESCAPE) => self.switch.set(true),
                Some(ENTER) => self.switch.set(false),
                _ => {}
            }
        }
    }
}
