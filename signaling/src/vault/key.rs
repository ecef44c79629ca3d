//! The key that seals saved logins. It is kept outside the database.

use std::io::{self, Write};
use std::path::Path;
use std::{fmt, fs};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// In the data folder.
pub const KEY_FILE: &str = "vault.key";

#[derive(Clone)]
pub struct VaultKey([u8; 32]);

impl fmt::Debug for VaultKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

impl VaultKey {
    /// From 64 hexadecimal digits.
    pub fn parse(text: &str) -> Option<Self> {
        let digits: Vec<u32> =
            text.trim().chars().map(|it| it.to_digit(16)).collect::<Option<_>>()?;
        let bytes = || std::array::from_fn(|at| (digits[2 * at] * 16 + digits[2 * at + 1]) as u8);
        (digits.len() == 64).then(bytes).map(Self)
    }

    /// Makes the file if there is none. One that is damaged is never replaced.
    pub(crate) fn from_file(path: &Path) -> io::Result<Self> {
        match fs::read_to_string(path) {
            Ok(text) => Self::parse(&text)
                .ok_or_else(|| io::Error::other("it does not hold 64 hexadecimal digits")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::make(path),
            Err(error) => Err(error),
        }
    }

    fn make(path: &Path) -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        let (draft, mut options) = (path.with_extension("new"), fs::OpenOptions::new());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
        writeln!(file, "{}", key.map(|byte| format!("{byte:02x}")).concat())?;
        file.sync_all()?;
        fs::rename(draft, path).map(|()| Self(key))
    }

    /// A secret for `purpose` that is the same on every replica, and tells nothing of the key.
    pub(crate) fn derive(&self, purpose: &str) -> String {
        STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.0), purpose.as_bytes()))
    }

    /// What it gives opens only with the same `place`.
    pub(super) fn seal(&self, place: &str, mut plain: Vec<u8>) -> Option<String> {
        let nonce = self.aead()?.seal_in_place_append_tag(Aad::from(place), &mut plain).ok()?;
        let nonce: &[u8; NONCE_LEN] = nonce.as_ref();
        Some(STANDARD.encode([nonce.as_slice(), &plain].concat()))
    }

    pub(super) fn open(&self, place: &str, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        Some(self.aead()?.open_in_place(nonce, Aad::from(place), rest).ok()?.to_vec())
    }

    fn aead(&self) -> Option<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_with_its_key_in_its_place_and_unchanged() {
        let [key, other] = ["a1", "b2"].map(|byte| VaultKey::parse(&byte.repeat(32)).unwrap());
        let sealed = key.seal("here", b"hunter2".to_vec()).unwrap();
        assert_ne!(sealed, key.seal("here", b"hunter2".to_vec()).unwrap());
        assert_eq!(key.open("here", &sealed).unwrap(), b"hunter2");
        assert_eq!((key.open("there", &sealed), other.open("here", &sealed)), (None, None));
        let bytes = STANDARD.decode(sealed).unwrap();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(key.open("here", &STANDARD.encode(changed)), None);
            assert_eq!(key.open("here", &STANDARD.encode(&bytes[..at])), None);
        }
    }

    #[test]
    fn the_key_file_is_made_once_and_a_damaged_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(KEY_FILE);
        assert_eq!(VaultKey::from_file(&path).unwrap().0, VaultKey::from_file(&path).unwrap().0);
        fs::write(&path, "abc").unwrap();
        assert!(VaultKey::from_file(&path).is_err());
        assert_eq!(fs::read_to_string(path).unwrap(), "abc");
    }
}
