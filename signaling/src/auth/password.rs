//! Email addresses and passwords.

use std::sync::Arc;
use std::time::Duration;

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use deskside_protocol::ProblemCode;
use deskside_protocol::people::{MAX_PASSWORD_CHARS, MIN_PASSWORD_CHARS};
use tokio::sync::Semaphore;

use crate::http::{ApiError, ApiResult};

/// Each takes a core and 19 MiB.
const HASHES_AT_ONCE: usize = 2;
const TURN_WITHIN: Duration = Duration::from_secs(5);
const MAX_EMAIL_BYTES: usize = 254;

/// The one spelling under which an address is kept and compared. `None` if it is no address.
pub fn normal_email(given: &str) -> Option<String> {
    let email = given.trim().to_lowercase();
    let (mailbox, host) = email.split_once('@')?;
    let valid = email.len() <= MAX_EMAIL_BYTES
        && !mailbox.is_empty()
        && !host.is_empty()
        && !host.contains('@')
        && !email.contains(|c: char| c.is_whitespace() || c.is_control());
    valid.then_some(email)
}

pub fn valid_email(given: &str) -> ApiResult<String> {
    normal_email(given).ok_or_else(|| {
        ApiError::bad_request("email is not an address. Write it as name@example.com.")
    })
}

/// Argon2id, off the async threads.
pub struct Hasher(Arc<Semaphore>);

impl Hasher {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(HASHES_AT_ONCE)))
    }

    /// Refuses a password that is too short or too long.
    pub async fn hash(&self, password: String) -> ApiResult<String> {
        if !(MIN_PASSWORD_CHARS..=MAX_PASSWORD_CHARS).contains(&password.chars().count()) {
            return Err(ApiError::bad_request(format!(
                "A password has {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters. \
                 A few unrelated words make a good one."
            )));
        }
        let hash = move || Argon2::default().hash_password(password.as_bytes());
        Ok(self.run(hash).await?.map_err(ApiError::internal)?.to_string())
    }

    /// Takes as long with no hash as with one, so that the time tells nobody who has an account.
    pub async fn verify(&self, password: String, hash: Option<String>) -> ApiResult<bool> {
        self.run(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        })
        .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> ApiResult<T> {
        let Ok(Ok(turn)) = tokio::time::timeout(TURN_WITHIN, self.0.clone().acquire_owned()).await
        else {
            let detail = "Too many passwords are being checked. Try again in a moment.";
            return Err(ApiError::new(ProblemCode::Unavailable, detail));
        };
        // The turn goes with the work, which carries on if the caller hangs up.
        let work = move || {
            let _turn = turn;
            work()
        };
        tokio::task::spawn_blocking(work).await.map_err(ApiError::internal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling() {
        for given in [" Zoë@Example.COM\n", "ZOË@example.com\u{a0}"] {
            assert_eq!(normal_email(given).as_deref(), Some("zoë@example.com"));
        }
        for given in ["", "ada", "@example.com", "ada@", "a@b@c", "a da@b", "a\0@b"] {
            assert_eq!(normal_email(given), None, "{given:?}");
        }
    }
}
