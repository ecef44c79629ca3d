//! Pictures of the tab in view with its secrets painted over, for whatever is kept.
//!
//! The browser describes the page in a [`snapshot`], which no script of the page's can see or
//! change. [`judge`] picks out what to hide, and [`survey`] places that across frames. The page is
//! surveyed before and after its picture is taken, and the picture counts only if both agree.

mod area;
#[cfg(target_os = "linux")]
pub mod desktop;
mod judge;
mod snapshot;
mod survey;
mod text;

use std::time::Duration;

use deskside_pixels::{Picture, Size};
use jpeg_encoder::ColorType;
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use self::area::Area;
pub use self::judge::Fields;
pub use self::survey::Memory;
use self::survey::{Masks, Survey};
use crate::browser::Browser;
use crate::cdp::CallError;

pub const MASK_LUMA: u8 = 200;
/// Glyphs overhang their boxes, and JPEG smears them a little further.
const MARGIN: f64 = 3.0;
/// The widest scroll bars, with a gutter on each side.
const MAX_SCROLL_BARS: f64 = 64.0;

const THUMBNAIL: Size = Size::new(800, 800);
const MAX_THUMBNAIL_BYTES: usize = 200_000;
const THUMBNAIL_TRIES: usize = 3;
const THUMBNAIL_WITHIN: Duration = Duration::from_secs(5);

/// Why there is no picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unmasked {
    /// What must be hidden moved while the picture was taken.
    Moved,
    /// There is no page, or it cannot be read now.
    Unreadable,
}

impl From<CallError> for Unmasked {
    fn from(_: CallError) -> Self {
        Self::Unreadable
    }
}

/// A JPEG file in base64, with nothing hidden yet.
#[derive(Deserialize, PartialEq)]
pub struct Bare {
    data: String,
}

/// A picture of the tab in view that is good only for telling whether it has changed.
pub async fn glance(browser: &Browser) -> Result<Bare, Unmasked> {
    let (cdp, session) = (browser.cdp().ok_or(Unmasked::Unreadable)?, in_view(browser)?);
    Ok(screenshot(&cdp, &session).await?)
}

/// The tab in view, masked. It waits for as long as the page is too busy to answer.
pub async fn picture(browser: &Browser, fields: Fields) -> Result<Picture, Unmasked> {
    let mut memory = browser.screen.masks.lock().await;
    let (cdp, session) = (browser.cdp().ok_or(Unmasked::Unreadable)?, in_view(browser)?);
    let survey = Survey { cdp: &cdp, session: &session, secrets: &browser.secrets, fields };
    let before = survey.run(&mut memory).await?;
    let bare = screenshot(&cdp, &session).await?;
    if survey.run(&mut memory).await? != before {
        return Err(Unmasked::Moved);
    }
    drop(memory);
    off_runtime(move || paint(&bare, &before)).await
}

/// A small JPEG file of the tab in view. Every text field is masked, since what it holds may turn
/// out to be secret later.
pub async fn thumbnail(browser: &Browser) -> Option<Vec<u8>> {
    let picture = steady_picture(browser, Fields::All).await?;
    spawn_blocking(move || small_jpeg(picture)).await.ok()?
}

/// A JPEG file of the tab in view, at its own size.
pub async fn full_size(browser: &Browser, max_bytes: usize) -> Option<Vec<u8>> {
    let picture = steady_picture(browser, Fields::Sensitive).await?;
    spawn_blocking(move || jpeg_file(&picture, max_bytes)).await.ok()?
}

async fn steady_picture(browser: &Browser, fields: Fields) -> Option<Picture> {
    let taken = async {
        for _ in 0..THUMBNAIL_TRIES {
            if let Ok(picture) = picture(browser, fields).await {
                return Some(picture);
            }
        }
        None
    };
    timeout(THUMBNAIL_WITHIN, taken).await.ok()?
}

fn in_view(browser: &Browser) -> Result<String, Unmasked> {
    // A page that waits for an answer to its dialog answers nothing itself.
    let is_waiting = browser.screen.dialog.borrow().is_some();
    browser.screen.session.borrow().clone().filter(|_| !is_waiting).ok_or(Unmasked::Unreadable)
}

async fn screenshot(cdp: &crate::cdp::Cdp, session: &str) -> Result<Bare, CallError> {
    // With a clip or a scale, the browser would resize the page for it.
    let options = json!({ "format": "jpeg", "quality": 90, "optimizeForSpeed": true });
    cdp.call(Some(session), "Page.captureScreenshot", options).await
}

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Unmasked> + Send + 'static,
) -> Result<T, Unmasked> {
    spawn_blocking(work).await.map_err(|_| Unmasked::Unreadable)?
}

fn paint(bare: &Bare, masks: &Masks) -> Result<Picture, Unmasked> {
    let mut picture = deskside_pixels::decode(&bare.data).map_err(|_| Unmasked::Unreadable)?;
    // Otherwise the picture is at a scale that the page does not know of.
    let fits = |side: usize, page: f64| (-2.0..MAX_SCROLL_BARS).contains(&(side as f64 - page));
    if !fits(picture.size().width, masks.width) || !fits(picture.size().height, masks.height) {
        return Err(Unmasked::Moved);
    }
    cover(&mut picture, &masks.areas);
    Ok(picture)
}

fn cover(picture: &mut Picture, areas: &[Area]) {
    let span = |from: f64, to: f64| (from - MARGIN) as usize..(to + MARGIN).ceil() as usize;
    for area in areas {
        picture.cover(span(area.left, area.right), span(area.top, area.bottom), MASK_LUMA);
    }
}

pub fn small_jpeg(picture: Picture) -> Option<Vec<u8>> {
    jpeg_file(&picture.within(THUMBNAIL).ok()?, MAX_THUMBNAIL_BYTES)
}

pub fn jpeg_file(picture: &Picture, max_bytes: usize) -> Option<Vec<u8>> {
    let (samples, Size { width, height }) = (picture.interleaved(), picture.size());
    [75, 45, 15].into_iter().find_map(|quality| {
        let mut file = Vec::new();
        let encoder = jpeg_encoder::Encoder::new(&mut file, quality);
        encoder.encode(&samples, width as u16, height as u16, ColorType::Ycbcr).ok()?;
        (file.len() <= max_bytes).then_some(file)
    })
}

#[cfg(test)]
mod tests {
    use base64::Engine;

    use super::*;
    use crate::picture::testing::{jpeg, print};

    #[test]
    fn a_mask_covers_its_area_and_a_picture_of_another_size_is_refused() {
        let bare = Bare { data: jpeg((200, 100), |x, y| [print(x, y); 3]) };
        let areas = vec![Area::new([-20.0, 10.5, 70.0, 20.0]), Area::new([190.0, 90.0, 1e9, 1e9])];
        let masks = Masks { areas, width: 185.0, height: 100.0, documents: Vec::new() };
        let [luma, ..] = paint(&bare, &masks).unwrap().planes;
        let is_masked = |xs: std::ops::Range<usize>, y: usize| {
            luma.samples[y * luma.stride..][xs].iter().all(|sample| *sample == MASK_LUMA)
        };
        assert!((10..31).all(|y| is_masked(0..50, y)) && is_masked(190..200, 99));
        assert!(!is_masked(0..50, 40) && !is_masked(60..100, 20));
        assert_eq!(paint(&bare, &Masks { width: 400.0, ..masks }).err(), Some(Unmasked::Moved));
    }

    #[test]
    fn a_thumbnail_of_noise_keeps_to_its_size() {
        let mut noise = Picture::new(Size::new(801, 801));
        let mut random = fastrand::Rng::with_seed(1);
        noise.planes.iter_mut().for_each(|plane| random.fill(&mut plane.samples));
        let file = small_jpeg(noise).unwrap();
        assert!(file.len() <= MAX_THUMBNAIL_BYTES);
        let text = base64::engine::general_purpose::STANDARD.encode(file);
        assert_eq!(deskside_pixels::decode(&text).unwrap().size(), THUMBNAIL);
    }
}
