//! A scene's picture, for the agent and for the journal, masked as far as its trees tell.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskside_pixels::Picture;
use deskside_protocol::tools::call::{Content, MAX_IMAGE_BYTES};
use deskside_redact::Known;
use tokio::task::spawn_blocking;

use super::area::Area;
use super::scene::Scene;
use super::tree::Item;
use super::windows::is_browser;
use crate::mask::{MASK_LUMA, jpeg_file, small_jpeg};

/// Beyond this, what lies over a mask is covered too.
const MAX_PIECES: usize = 256;

/// Credential fields are masked, and whatever shows a value that is known to be secret.
pub async fn for_agent(scene: Arc<Scene>, known: Known) -> Option<Content> {
    let encoding = spawn_blocking(move || {
        let is_secret = |it: &Item| known.is_in(&it.text) || known.is_in(&it.name);
        jpeg_file(&masked(&scene, is_secret), MAX_IMAGE_BYTES)
    });
    let data = STANDARD.encode(encoding.await.ok()??);
    Some(Content::Image { data, media_type: "image/jpeg".into() })
}

/// So are text that only looks secret, and browsers, whose pages no tree here describes.
pub async fn for_journal(scene: Option<Arc<Scene>>, known: Known) -> Option<String> {
    let scene = scene?;
    let encoding = spawn_blocking(move || {
        small_jpeg(masked(&scene, |it| {
            is_browser(scene.program_of(it))
                || [&it.text, &it.name]
                    .iter()
                    .any(|it| deskside_redact::clean(it, &known).is_some())
        }))
    });
    Some(STANDARD.encode(encoding.await.ok()??))
}

fn masked(scene: &Scene, is_secret: impl Fn(&Item) -> bool) -> Picture {
    let mut picture = scene.picture.clone();
    for item in scene.items.iter().filter(|it| it.is_credential() || is_secret(it)) {
        for [columns, rows] in in_view(scene, item).into_iter().map(Area::spans) {
            picture.cover(columns, rows, MASK_LUMA);
        }
    }
    picture
}

/// The parts of it that no other window lies over.
fn in_view(scene: &Scene, item: &Item) -> Vec<Area> {
    let mut pieces = vec![item.area];
    let is_above = |id: u32| !item.floats && Some(id) != item.window;
    for window in scene.stack.windows.iter().take_while(|it| is_above(it.id)) {
        if pieces.len() < MAX_PIECES {
            pieces = pieces.iter().flat_map(|piece| piece.without(window.area)).collect();
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use deskside_pixels::Size;

    use super::super::bus::{State, States};
    use super::super::windows::{Stack, Window};
    use super::*;

    #[test]
    fn a_credential_field_is_hidden_in_words_and_pixels_but_not_what_lies_over_it() {
        let window = |id, area| Window { id, title: String::new(), program: String::new(), area };
        let windows = vec![window(1, Area::new(0, 0, 20, 64)), window(2, Area::new(0, 0, 64, 64))];
        let field = |role: &str, name: &str, top: i32| Item {
            object: Some((format!(":1.{top}"), Default::default())),
            window: Some(2),
            role: role.into(),
            name: name.into(),
            states: States(1 << State::Editable as u8),
            area: Area::new(0, top, 64, 10),
            text: format!("value {top}"),
            length: 8,
            ..Item::default()
        };
        let items = vec![
            field("password text", "", 0),
            field("text", "API key", 20),
            field("text", "Town", 40),
        ];
        let (stack, picture) =
            (Stack { windows, ..Stack::default() }, Picture::grey(Size::new(64, 64), 30));
        let scene = Scene { stack, items, picture };
        let outline = scene.outline(1, str::to_owned);
        assert!(outline.contains("value 40") && outline.matches("value").count() == 1, "{outline}");
        let [luma, ..] = masked(&scene, |_| false).planes;
        let at = |(x, y): (usize, usize)| luma.samples[y * luma.stride + x];
        assert_eq!([(40, 5), (40, 25), (40, 45), (10, 5)].map(at), [MASK_LUMA, MASK_LUMA, 30, 30]);
    }
}
