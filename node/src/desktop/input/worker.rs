//! The thread that sends a display its input, and knows what is held down.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use deskside_protocol::input::{Button, SHIFT};
use tokio::sync::watch;
use x11rb::connection::{Connection, SequenceNumber};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ChangeWindowAttributesAux,
    ClientMessageEvent, ConnectionExt as _, EventMask, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    KeyButMask, Keycode, MOTION_NOTIFY_EVENT, Window,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

use super::chord::{self, CAPS_LOCK, Chord, MODIFIERS};
use super::keyboard::{FIRST_KEY, Keyboard};
use super::owner::Owner;
use super::{Fault, Gesture, Job};

/// How long after the person at the machine last acted the agent still yields.
const YIELD_FOR: Duration = Duration::from_secs(3);
/// How often an idle thread looks for their input.
const WATCH_EVERY: Duration = Duration::from_millis(50);
/// Lent keys are given back after this long without input.
const LEND_FOR: Duration = Duration::from_secs(5);
/// How long a program has to answer a ping, and how long one that takes none is given instead.
const PONG_WITHIN: Duration = Duration::from_secs(5);
const CATCH_UP: Duration = Duration::from_millis(150);
const SETTLE: Duration = Duration::from_millis(10);
const MAX_NOTCHES: u32 = 200;

x11rb::atom_manager! {
    pub Atoms: AtomsCookie { WM_PROTOCOLS, _NET_WM_PING, _NET_CLIENT_LIST, }
}

pub struct Worker {
    pub x: RustConnection,
    pub root: Window,
    pub atoms: Atoms,
    keyboard: Keyboard,
    owner: Option<Owner>,
    person_acted: watch::Sender<Option<Instant>>,
    /// Each one's bit and key.
    modifiers: Vec<(u8, Keycode)>,
    buttons: Vec<u8>,
    /// The number of the last ping, and whether it has been answered.
    ping: (u32, bool),
}

impl Worker {
    pub fn new(
        x: RustConnection,
        screen: usize,
        owner: Option<Owner>,
        person_acted: watch::Sender<Option<Instant>>,
    ) -> io::Result<Self> {
        // The display then serves this connection even while a program has grabbed the server.
        let is_served = x.xtest_grab_control(true).is_ok_and(|it| it.check().is_ok());
        if !is_served {
            return Err(io::Error::other("its X server lacks the extension XTEST"));
        }
        let atoms = Atoms::new(&x).map_err(io::Error::other)?.reply().map_err(io::Error::other)?;
        let root = x.setup().roots[screen].root;
        let (keyboard, modifiers, buttons, ping) = Default::default();
        let mut worker =
            Self { x, root, atoms, keyboard, owner, person_acted, modifiers, buttons, ping };
        worker.load_keyboard().map_err(io::Error::other)?;
        Ok(worker)
    }

    pub fn run(mut self, jobs: &Receiver<Job>) {
        let mut worked = Instant::now();
        while self.listen(None).is_ok() {
            let job = match (&self.owner, self.keyboard.has_lent()) {
                (Some(_), _) => jobs.recv_timeout(WATCH_EVERY),
                (None, true) => jobs.recv_timeout(LEND_FOR),
                (None, false) => jobs.recv().map_err(RecvTimeoutError::from),
            };
            match job {
                Ok(job) => {
                    job(&mut self);
                    worked = Instant::now();
                }
                Err(RecvTimeoutError::Timeout) if worked.elapsed() < LEND_FOR => {}
                Err(RecvTimeoutError::Timeout) => _ = self.take_keys_back(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let _ = self.let_go().and(self.take_keys_back());
    }

    /// With `yields`, the person at the machine comes first.
    pub fn perform(
        &mut self,
        gestures: &[Gesture],
        yields: bool,
        is_given_up: &dyn Fn() -> bool,
    ) -> Result<(), Fault> {
        let go_on = |worker: &mut Self| match is_given_up() {
            true => Err(Fault::Stuck),
            false if yields => worker.may_act(),
            false => worker.is_allowed(),
        };
        for gesture in gestures {
            go_on(self)?;
            match gesture {
                Gesture::Move { x, y } => self.fake(MOTION_NOTIFY_EVENT, 0, (*x, *y))?,
                Gesture::Aim { x, y } => {
                    let size = self.x.get_geometry(self.root)?.reply()?;
                    let pixel = |at: f64, of: u16| (at * f64::from(of)).min(f64::from(of) - 1.0);
                    let at = (pixel(*x, size.width) as i16, pixel(*y, size.height) as i16);
                    self.fake(MOTION_NOTIFY_EVENT, 0, at)?;
                }
                Gesture::Down(button) => self.button(number(*button), true)?,
                Gesture::Up(button) => self.button(number(*button), false)?,
                Gesture::Scroll { dx, dy } => {
                    for (by, back, forth) in [(*dy, 4, 5), (*dx, 6, 7)] {
                        for _ in 0..by.unsigned_abs().min(MAX_NOTCHES) {
                            let button = if by < 0 { back } else { forth };
                            self.button(button, true).and(self.button(button, false))?;
                        }
                    }
                }
                Gesture::Hold(modifiers) => self.hold(*modifiers)?,
                Gesture::Chord(chord) => self.type_all(&[*chord], &go_on)?,
                Gesture::Text(text) => {
                    let plain = |keysym| Chord { modifiers: 0, keysym };
                    self.type_all(
                        &Vec::from_iter(chord::of_text(text).into_iter().map(plain)),
                        &go_on,
                    )?;
                }
                Gesture::Rest(time) => sleep(*time),
                Gesture::LetGo => self.let_go()?,
            }
        }
        Ok(())
    }

    pub fn may_act(&mut self) -> Result<(), Fault> {
        if self.owner.is_some() {
            self.x.sync()?;
            self.listen(None)?;
        }
        self.is_allowed()?;
        let is_active = self.person_acted.borrow().is_some_and(|at| at.elapsed() < YIELD_FOR);
        if is_active { Err(Fault::PersonActive) } else { Ok(()) }
    }

    fn is_allowed(&self) -> Result<(), Fault> {
        let is_stopped = self.owner.as_ref().is_some_and(|it| *it.switch.is_stopped.borrow());
        if is_stopped { Err(Fault::Stopped) } else { Ok(()) }
    }

    pub fn let_go(&mut self) -> Result<(), Fault> {
        while let Some(&button) = self.buttons.last() {
            self.button(button, false)?;
        }
        self.hold(0)
    }

    /// Sends one event, and waits until the display has handled it.
    pub fn fake(&mut self, kind: u8, detail: u8, (x, y): (i16, i16)) -> Result<(), Fault> {
        let request =
            self.x.xtest_fake_input(kind, detail, 0, self.root, x, y, 0)?.sequence_number();
        self.x.sync()?;
        self.listen(Some(request))
    }

    /// Handles the events that have come. Each bears the number of the request that the display
    /// handled last, so those with that of `own` are these hands' doing.
    fn listen(&mut self, own: Option<SequenceNumber>) -> Result<(), Fault> {
        let mut is_remapped = false;
        while let Some((event, request)) = self.x.poll_for_event_with_sequence()? {
            match event {
                Event::MappingNotify(_) => is_remapped = true,
                Event::ClientMessage(it) => {
                    self.ping.1 |=
                        it.data.as_data32()[..2] == [self.atoms._NET_WM_PING, self.ping.0];
                }
                _ if Some(request) == own => {}
                _ => {
                    if self.owner.as_mut().is_some_and(|it| it.notice(&event, &self.keyboard)) {
                        self.person_acted.send_replace(Some(Instant::now()));
                    }
                }
            }
        }
        if is_remapped { self.load_keyboard() } else { Ok(()) }
    }

    fn button(&mut self, button: u8, is_down: bool) -> Result<(), Fault> {
        if self.buttons.contains(&button) == is_down {
            return Ok(());
        }
        self.buttons.retain(|held| *held != button);
        self.buttons.extend(is_down.then_some(button));
        self.fake(if is_down { BUTTON_PRESS_EVENT } else { BUTTON_RELEASE_EVENT }, button, (0, 0))
    }

    fn hold(&mut self, wanted: u8) -> Result<(), Fault> {
        while let Some(at) = self.modifiers.iter().rposition(|(bit, _)| wanted & bit == 0) {
            let (_, key) = self.modifiers.remove(at);
            self.fake(KEY_RELEASE_EVENT, key, (0, 0))?;
        }
        for (bit, _, [left, _]) in MODIFIERS {
            if wanted & !self.held() & bit != 0
                && let Some((key, _)) = self.keyboard.find(left)
            {
                self.modifiers.push((bit, key));
                self.fake(KEY_PRESS_EVENT, key, (0, 0))?;
            }
        }
        Ok(())
    }

    fn held(&self) -> u8 {
        self.modifiers.iter().map(|(bit, _)| bit).sum()
    }

    fn tap(&mut self, key: Keycode) -> Result<(), Fault> {
        self.fake(KEY_PRESS_EVENT, key, (0, 0)).and(self.fake(KEY_RELEASE_EVENT, key, (0, 0)))
    }

    fn type_all(
        &mut self,
        chords: &[Chord],
        go_on: &dyn Fn(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        // A key that types nothing makes XTEST's layout the display's, which can then be read.
        if self.owner.as_mut().is_some_and(|it| std::mem::take(&mut it.typed_last))
            && let Some(blank) = self.keyboard.blank()
        {
            self.tap(blank)?;
        }
        self.load_keyboard()?;
        let is_locked = self.x.query_pointer(self.root)?.reply()?.mask.contains(KeyButMask::LOCK);
        let lock = self.keyboard.find(CAPS_LOCK).filter(|_| is_locked).map(|(key, _)| key);
        let held = self.held();
        lock.map_or(Ok(()), |key| self.tap(key))?;
        let typed = chords.iter().enumerate().try_for_each(|(at, chord)| {
            if self.keyboard.find(chord.keysym).is_none() {
                self.lend_keys(&chords[at..])?;
            }
            let (key, is_shifted) = self.keyboard.find(chord.keysym).ok_or(Fault::NoSpareKey)?;
            go_on(self)?;
            self.hold(chord.modifiers | if is_shifted { SHIFT } else { 0 })?;
            self.tap(key)
        });
        typed.and(self.hold(held)).and(lock.map_or(Ok(()), |key| self.tap(key)))
    }

    /// Lends keys to the first of these, and to as many after it as there are keys for.
    fn lend_keys(&mut self, chords: &[Chord]) -> Result<(), Fault> {
        if self.keyboard.spare().is_some_and(|spare| spare.may_be_unread) {
            if !self.ping_focus()? {
                sleep(CATCH_UP);
            }
            self.keyboard.all_are_read();
        }
        for &Chord { keysym, .. } in chords {
            if self.keyboard.find(keysym).is_none() {
                let Some(spare) = self.keyboard.spare().filter(|it| !it.may_be_unread) else {
                    break;
                };
                // Given one symbol alone, X would make a small letter and a capital of it.
                self.x.change_keyboard_mapping(1, spare.key, 2, &[keysym; 2])?;
                self.keyboard.lend(spare.key, keysym);
            }
        }
        // Chromium looks keys up on a second connection, which hears of the change in its own time.
        if self.ping_focus()? {
            sleep(SETTLE);
            self.ping_focus()?;
        }
        Ok(())
    }

    fn load_keyboard(&mut self) -> Result<(), Fault> {
        let count = self.x.setup().max_keycode - FIRST_KEY + 1;
        let mapping = self.x.get_keyboard_mapping(FIRST_KEY, count)?.reply()?;
        self.keyboard.load(&mapping.keysyms, mapping.keysyms_per_keycode.into());
        Ok(())
    }

    fn take_keys_back(&mut self) -> Result<(), Fault> {
        if !self.keyboard.has_lent() {
            return Ok(());
        }
        self.ping_focus()?;
        for key in self.keyboard.take_all_back() {
            self.x.change_keyboard_mapping(1, key, 2, &[0; 2])?;
        }
        self.load_keyboard()
    }

    /// Says whether the program with the focus answered. It does so in its turn, so by then it has
    /// read every key before the ping.
    fn ping_focus(&mut self) -> Result<bool, Fault> {
        let Some(window) = self.focus_that_takes_pings() else { return Ok(false) };
        let hear = |mask| ChangeWindowAttributesAux::new().event_mask(mask);
        self.ping = (self.ping.0.wrapping_add(1), false);
        let data = [self.atoms._NET_WM_PING, self.ping.0, window, 0, 0];
        let ping = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, data);
        self.x.change_window_attributes(self.root, &hear(EventMask::SUBSTRUCTURE_NOTIFY))?;
        self.x.send_event(false, window, EventMask::NO_EVENT, ping)?;
        self.x.flush()?;
        let deadline = Instant::now() + PONG_WITHIN;
        while !self.ping.1 && Instant::now() < deadline {
            sleep(Duration::from_millis(1));
            self.listen(None)?;
        }
        self.x.change_window_attributes(self.root, &hear(EventMask::NO_EVENT))?;
        self.x.flush()?;
        Ok(self.ping.1)
    }

    /// The window with the focus, or the nearest around it, that takes pings.
    fn focus_that_takes_pings(&self) -> Option<Window> {
        let Atoms { WM_PROTOCOLS: list, _NET_WM_PING: ping, .. } = self.atoms;
        let mut window = self.x.get_input_focus().ok()?.reply().ok()?.focus;
        // Asking about the root's parent fails, which ends the search.
        loop {
            let protocols = self.x.get_property(false, window, list, AtomEnum::ATOM, 0, 32);
            if protocols.ok()?.reply().ok()?.value32().is_some_and(|mut it| it.any(|it| it == ping))
            {
                return Some(window);
            }
            window = self.x.query_tree(window).ok()?.reply().ok()?.parent;
        }
    }
}

fn number(button: Button) -> u8 {
    match button {
        Button::Left => 1,
        Button::Middle => 2,
        Button::Right => 3,
        Button::Back => 8,
        Button::Forward => 9,
    }
}
