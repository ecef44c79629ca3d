//! A line at the top of the screen, which tells the person there that it is lent, and how to stop
//! that. It takes no input.

use std::error::Error;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::protocol::shape::{ConnectionExt as _, SK, SO};
use x11rb::protocol::xproto::{
    AtomEnum, ChangeGCAux, ClipOrdering, ConfigureWindowAux, ConnectionExt as _, CreateGCAux,
    CreateWindowAux, PropMode, Rectangle, StackMode, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT};

use crate::desktop::input::STOP_KEYS;

const MARGIN: i16 = 5;
/// How soon it comes back above a window that has covered it.
const RAISE_EVERY: Duration = Duration::from_millis(500);
const AMBER: u32 = 0xff_c1_4d;

/// It goes when this is dropped.
pub struct Notice {
    _shown: Sender<()>,
}

impl Notice {
    pub fn show() -> Result<Self, Box<dyn Error>> {
        let text =
            format!("Deskside: an agent can see and use this screen. To stop it: {STOP_KEYS}");
        let (x, screen) = x11rb::connect(None)?;
        let screen = x.setup().roots[screen].clone();
        let (font, pen, paper, window) =
            (x.generate_id()?, x.generate_id()?, x.generate_id()?, x.generate_id()?);
        // Every X server has this one built in.
        x.open_font(font, b"fixed")?;
        let size = x.query_font(font)?.reply()?;
        let width = (size.max_bounds.character_width * text.len() as i16 + 4 * MARGIN) as u16;
        let height = (size.font_ascent + size.font_descent + 2 * MARGIN) as u16;

        // As its background, the server paints it again by itself.
        x.create_pixmap(screen.root_depth, paper, screen.root, width, height)?;
        x.create_gc(
            pen,
            paper,
            &CreateGCAux::new().foreground(AMBER).background(AMBER).font(font),
        )?;
        x.poly_fill_rectangle(paper, pen, &[Rectangle { x: 0, y: 0, width, height }])?;
        x.change_gc(pen, &ChangeGCAux::new().foreground(screen.black_pixel))?;
        x.image_text8(paper, pen, 2 * MARGIN, MARGIN + size.font_ascent, text.as_bytes())?;

        let left = (screen.width_in_pixels.saturating_sub(width) / 2) as i16;
        let look = CreateWindowAux::new().background_pixmap(paper).override_redirect(1);
        let (depth, class) = (COPY_DEPTH_FROM_PARENT, WindowClass::INPUT_OUTPUT);
        let (root, visual) = (screen.root, COPY_FROM_PARENT);
        x.create_window(depth, window, root, left, 0, width, height, 0, class, visual, &look)?;
        let (name, kind) = (AtomEnum::WM_NAME, AtomEnum::STRING);
        x.change_property8(PropMode::REPLACE, window, name, kind, text.as_bytes())?;
        x.shape_rectangles(SO::SET, SK::INPUT, ClipOrdering::UNSORTED, window, 0, 0, &[])?;
        x.map_window(window)?.check()?;

        let (_shown, dropped) = channel();
        std::thread::Builder::new().name("notice".into()).spawn(move || {
            let above = ConfigureWindowAux::new().stack_mode(StackMode::ABOVE);
            while dropped.recv_timeout(RAISE_EVERY) == Err(RecvTimeoutError::Timeout)
                && x.configure_window(window, &above).is_ok_and(|it| it.check().is_ok())
            {
                // Every connection is told of changes to the keyboard.
                while x.poll_for_event().is_ok_and(|it| it.is_some()) {}
            }
        })?;
        Ok(Self { _shown })
    }
}
