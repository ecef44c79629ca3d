//! Pictures of a whole display. Only the pages in the agent's browser can be masked there.
//!
//! Where a page cannot be read or placed, or its masks move, its whole window is covered, so that
//! the rest of the desktop goes on being recorded.

use std::time::Duration;

use deskside_pixels::Picture;
use deskside_protocol::agents::ScreenKind;
use futures_util::future::{TryFutureExt, join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::area::Area;
use super::survey::{Memory, Survey, WORLD};
use super::{Fields, Unmasked, cover};
use crate::browser::Browser;
use crate::cdp::{CallError, Cdp};
use crate::desktop::capture::still;

/// The display shows a page a few frames after the page has changed.
const PAINTED_AFTER: Duration = Duration::from_millis(150);
const ANSWER_WITHIN: Duration = Duration::from_secs(1);
const SURVEY_WITHIN: Duration = Duration::from_secs(5);
/// The windows of pages in view beyond this many are covered whole.
const MAX_SURVEYED: usize = 8;
/// The most that a window's frame, and its tabs and toolbars, take from it.
const MAX_BORDER: f64 = 8.0;
const MAX_TOOLBARS: f64 = 240.0;
/// More than Chromium's tabs and address bar may be a panel under the page, not a bar above it.
const USUAL_TOOLBARS: f64 = 88.0;
const MEASURE: &str = "document.visibilityState == 'hidden' ? null
    : [innerWidth * devicePixelRatio, innerHeight * devicePixelRatio]";

#[derive(Deserialize)]
struct Window {
    bounds: Bounds,
}

#[derive(Deserialize)]
struct Bounds {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

/// One tab that may be in view, in the display's pixels.
#[derive(PartialEq)]
struct Shown {
    window: Area,
    /// `None` if its page did not answer.
    masks: Option<Vec<Area>>,
}

/// Also says whether a window was covered that another try might show.
pub async fn picture(browser: &Browser) -> Result<(Picture, bool), Unmasked> {
    let display = browser.screen.display.borrow().clone().ok_or(Unmasked::Unreadable)?;
    let take = still(&display).map_err(|_| Unmasked::Unreadable);
    // On a machine's own screen the agent's browser has no window.
    if *browser.screen.kind.borrow() != ScreenKind::Desktop {
        return Ok((take.await?, false));
    }
    let mut memory = browser.screen.masks.lock().await;
    let before = survey(browser, &mut memory).await?;
    sleep(PAINTED_AFTER).await;
    let mut picture = take.await?;
    let after = survey(browser, &mut memory).await?;
    let mut is_in_doubt = false;
    for (these, those) in [(&before, &after), (&after, &before)] {
        for tab in these {
            match &tab.masks {
                Some(masks) if masks.is_empty() || those.contains(tab) => {
                    cover(&mut picture, masks);
                }
                _ => {
                    cover(&mut picture, &[tab.window]);
                    is_in_doubt = true;
                }
            }
        }
    }
    Ok((picture, is_in_doubt))
}

async fn survey(browser: &Browser, memory: &mut Memory) -> Result<Vec<Shown>, Unmasked> {
    let cdp = browser.cdp().ok_or(Unmasked::Unreadable)?;
    let tabs = browser.screen.sessions.borrow().clone();
    let found = join_all(tabs.iter().map(|(target, session)| find(&cdp, target, session))).await;
    let (mut shown, mut nodes) = (Vec::new(), 0);
    for ((_, session), found) in tabs.iter().zip(found) {
        let Some((window, page)) = found? else { continue };
        // One that takes too long to survey is not in doubt: another try would take as long.
        let mut masks = page.map(|_| vec![window]);
        if let Some(page) = page.filter(|_| shown.len() < MAX_SURVEYED) {
            let (secrets, fields) = (&browser.secrets, Fields::Sensitive);
            let survey = Survey { cdp: &cdp, session, secrets, fields };
            if let Ok(Ok(found)) = timeout(SURVEY_WITHIN, survey.run(memory)).await {
                masks = Some(placed(&found.areas, page, window));
            }
            nodes += memory.nodes;
        }
        shown.push(Shown { window, masks });
    }
    memory.nodes = nodes;
    Ok(shown)
}

/// A tab's window, and its page's size if the page answers. `None` for a tab that is hidden.
async fn find(
    cdp: &Cdp,
    target: &str,
    session: &str,
) -> Result<Option<(Area, Option<[f64; 2]>)>, Unmasked> {
    let measure = async {
        let world = json!({ "frameId": target, "worldName": WORLD });
        let world: Value = cdp.call(Some(session), "Page.createIsolatedWorld", world).await?;
        let context = &world["executionContextId"];
        let script = json!({ "expression": MEASURE, "contextId": context, "returnByValue": true });
        cdp.call::<Value>(Some(session), "Runtime.evaluate", script).await
    };
    let page = match timeout(ANSWER_WITHIN, measure).await.unwrap_or(Err(CallError::Unreadable)) {
        Ok(answer) if answer["result"]["subtype"] == "null" => return Ok(None),
        Ok(mut answer) => serde_json::from_value(answer["result"]["value"].take()).ok(),
        Err(_) => None,
    };
    let window = cdp.call(None, "Browser.getWindowForTarget", json!({ "targetId": target }));
    let Window { bounds } =
        timeout(SURVEY_WITHIN, window).await.map_err(|_| Unmasked::Unreadable)??;
    Ok(Some((Area::new([bounds.left, bounds.top, bounds.width, bounds.height]), page)))
}

/// A page fills its window below the toolbars. One that does not is emulating another size, or has
/// a panel beside it, and then its place is unknown.
fn placed(areas: &[Area], [width, height]: [f64; 2], window: Area) -> Vec<Area> {
    let border = (window.right - window.left - width) / 2.0;
    let above = window.height() - height - border;
    // A zoomed page's size is rounded.
    let fits = (-2.0..=MAX_BORDER).contains(&border) && (-2.0..=MAX_TOOLBARS).contains(&above);
    if !fits && !areas.is_empty() {
        return vec![window];
    }
    let doubt = (above - USUAL_TOOLBARS).max(0.0);
    let areas = areas.iter().map(|area| area.moved(window.left + border, window.top + above));
    areas.map(|area| Area { top: area.top - doubt, ..area }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_move_with_the_window_which_is_covered_whole_if_the_page_does_not_fill_it() {
        let (window, field) =
            (Area::new([100.0, 50.0, 808.0, 600.0]), Area::new([10.0, 20.0, 30.0, 5.0]));
        assert_eq!(placed(&[field], [800.0, 510.0], window), [field.moved(104.0, 136.0)]);
        let either_way = Area::new([114.0, 158.0, 30.0, 113.0]);
        assert_eq!(placed(&[field], [800.0, 400.0], window), [either_way]);
        for page in [[500.0, 500.0], [800.0, 200.0], [1280.0, 720.0]] {
            assert_eq!(placed(&[field], page, window), [window]);
            assert!(placed(&[], page, window).is_empty());
        }
    }
}
