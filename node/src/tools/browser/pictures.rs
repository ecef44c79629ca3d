//! Masked pictures: the journal's, taken in the background, and the agent's own.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskside_protocol::tools::browser::Screenshot;
use deskside_protocol::tools::call::{Answer, Content, MAX_IMAGE_BYTES, ToolCode};
use futures_util::future::{BoxFuture, FutureExt, Shared};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{Outcome, Turn, refusal, unless_dialog};
use crate::browser::Browser;
use crate::mask;

/// How long an action waits for the picture of what it acts on.
const BEFORE_WITHIN: Duration = Duration::from_secs(3);

/// A JPEG file in base64, which is being taken for as long as anybody wants it.
#[derive(Clone)]
pub struct Shot(Shared<BoxFuture<'static, Option<String>>>);

impl Shot {
    pub fn take(browser: &Browser) -> Self {
        let (browser, mut paused) = (browser.clone(), browser.paused.subscribe());
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                biased;
                // What a person does is not the agent's to keep.
                () = async { drop(paused.wait_for(Option::is_some).await) } => None,
                file = unless_dialog(&browser, mask::thumbnail(&browser)) => {
                    file.flatten().map(|file| STANDARD.encode(file))
                }
            }
        }));
        Self(task.map(|taken| taken.ok().flatten()).boxed().shared())
    }

    /// A picture that is still being taken would show the action, and not what came before it.
    pub async fn in_time(self) -> Option<Self> {
        timeout(BEFORE_WITHIN, self.0.clone()).await.is_ok().then_some(self)
    }

    pub async fn finished(shot: Option<Self>) -> Option<String> {
        shot?.0.await
    }
}

impl Turn<'_> {
    pub(super) async fn screenshot(&mut self, _: Screenshot) -> Outcome<Answer> {
        let detail = "The page kept moving, or did not answer, so its secrets could not be masked. \
                      Try again, or take a snapshot.";
        let file = mask::full_size(&self.browser, MAX_IMAGE_BYTES).await;
        let data = STANDARD.encode(file.ok_or_else(|| refusal(ToolCode::Failed, detail))?);
        let content = vec![Content::Image { data, media_type: "image/jpeg".into() }];
        Ok(Answer { content, ..Answer::default() })
    }
}
