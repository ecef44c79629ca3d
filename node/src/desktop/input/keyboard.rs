//! Which key types a symbol. One that the layout lacks is lent a key that has no symbol.

use std::collections::VecDeque;

use x11rb::protocol::xproto::{Keycode, Keysym};

/// Code 8 is key 0 to programs that count as the kernel does, which ignore it.
pub const FIRST_KEY: Keycode = 9;

#[derive(Default)]
pub struct Keyboard {
    /// Each key's symbols, from [`FIRST_KEY`] on.
    keys: Vec<Vec<Keysym>>,
    /// The least recently used first.
    lent: VecDeque<Lent>,
}

struct Lent {
    key: Keycode,
    keysym: Keysym,
    /// A program looks a key up when it handles the press, which it may have yet to do.
    may_be_unread: bool,
}

/// A key to give a symbol to.
pub struct Spare {
    pub key: Keycode,
    /// The program with the focus must first catch up.
    pub may_be_unread: bool,
}

impl Keyboard {
    /// Takes the display's mapping, which its owner or another program may have changed.
    pub fn load(&mut self, keysyms: &[Keysym], per_key: usize) {
        self.keys = keysyms.chunks(per_key.max(1)).map(<[_]>::to_vec).collect();
        let keys = &self.keys;
        self.lent.retain(|lent| {
            keys.get(usize::from(lent.key - FIRST_KEY)).is_some_and(|key| key[0] == lent.keysym)
        });
    }

    /// The symbol without Shift.
    pub fn symbol_of(&self, key: Keycode) -> Option<Keysym> {
        self.keys.get(usize::from(key.checked_sub(FIRST_KEY)?)).map(|symbols| symbols[0])
    }

    /// The key, and whether it needs Shift. It counts as pressed from now on.
    pub fn find(&mut self, keysym: Keysym) -> Option<(Keycode, bool)> {
        let at = |level: usize| self.key_where(|symbols| symbols.get(level) == Some(&keysym));
        let (key, is_shifted) = at(0).map(|key| (key, false)).or(at(1).map(|key| (key, true)))?;
        if let Some(lent) = self.take_back(key) {
            self.lent.push_back(Lent { may_be_unread: true, ..lent });
        }
        Some((key, is_shifted))
    }

    pub fn spare(&self) -> Option<Spare> {
        let oldest = self.lent.front();
        (self.blank().map(|key| Spare { key, may_be_unread: false }))
            .or(oldest.map(|it| Spare { key: it.key, may_be_unread: it.may_be_unread }))
    }

    pub fn blank(&self) -> Option<Keycode> {
        self.key_where(|symbols| symbols.iter().all(|symbol| *symbol == 0))
    }

    pub fn lend(&mut self, key: Keycode, keysym: Keysym) {
        self.take_back(key);
        self.keys[usize::from(key - FIRST_KEY)] = vec![keysym; 2];
        self.lent.push_back(Lent { key, keysym, may_be_unread: true });
    }

    pub fn all_are_read(&mut self) {
        self.lent.iter_mut().for_each(|lent| lent.may_be_unread = false);
    }

    pub fn has_lent(&self) -> bool {
        !self.lent.is_empty()
    }

    pub fn take_all_back(&mut self) -> Vec<Keycode> {
        self.lent.drain(..).map(|lent| lent.key).collect()
    }

    fn take_back(&mut self, key: Keycode) -> Option<Lent> {
        self.lent.remove(self.lent.iter().position(|lent| lent.key == key)?)
    }

    fn key_where(&self, is_it: impl Fn(&[Keysym]) -> bool) -> Option<Keycode> {
        (FIRST_KEY..=Keycode::MAX).zip(&self.keys).find(|(_, it)| is_it(it)).map(|(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        /// The program looks its presses up as late as it may: only when it is waited for.
        #[test]
        fn the_slowest_program_reads_what_was_typed(text in prop::collection::vec(1..12u32, 0..80)) {
            let mut keyboard = Keyboard::default();
            keyboard.load(&[1, 2, 0, 0, 0, 0, 0, 0], 2);
            let mut mapping = HashMap::from([(FIRST_KEY, [1, 2])]);
            let (mut unread, mut read) = (Vec::<(Keycode, bool)>::new(), Vec::new());
            for &keysym in &text {
                if keyboard.find(keysym).is_none() {
                    let spare = keyboard.spare().unwrap();
                    prop_assert_ne!(spare.key, FIRST_KEY);
                    if spare.may_be_unread {
                        read.extend(unread.drain(..).map(|(key, up)| mapping[&key][usize::from(up)]));
                        keyboard.all_are_read();
                    }
                    keyboard.lend(spare.key, keysym);
                    mapping.insert(spare.key, [keysym; 2]);
                }
                unread.push(keyboard.find(keysym).unwrap());
            }
            read.extend(unread.drain(..).map(|(key, up)| mapping[&key][usize::from(up)]));
            prop_assert_eq!(read, text);
        }
    }
}
