//! Keeps a copy of one display, and reads again only what the server reports as damaged.

use std::io;
use std::time::Duration;

use deskside_pixels::{Picture, Size};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::NONE;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyError;
use x11rb::protocol::Event;
use x11rb::protocol::damage::{self, ConnectionExt as _, ReportLevel};
use x11rb::protocol::xfixes::{self, ConnectionExt as _, GetCursorImageReply};
use x11rb::protocol::xproto::{ConnectionExt as _, ImageOrder, Rectangle, Setup, Window};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;

use super::Fault;
use super::reader::Reader;

const MAX_PIXELS: usize = 64 << 20;
/// Each part takes a round trip, so more than this are read as the one box around them.
const MAX_PARTS: usize = 8;
/// Any program can set a pointer of any size, and its image comes with every answer.
const MAX_POINTER_SIDE: u16 = 256;

pub struct Camera {
    x: RustConnection,
    root: Window,
    damage: damage::Damage,
    region: xfixes::Region,
    is_damaged: bool,
    reader: Reader,
    /// Without the pointer.
    copy: Option<Picture>,
    pointer: Option<GetCursorImageReply>,
    shows_pointer: bool,
}

impl Camera {
    pub fn new(x: RustConnection, screen: usize) -> Result<Self, Fault> {
        if !is_bgrx(x.setup(), screen) {
            return Err(Fault::Colours);
        }
        for name in [xfixes::X11_EXTENSION_NAME, damage::X11_EXTENSION_NAME] {
            x.extension_information(name)?.ok_or(Fault::Lacks(name))?;
        }
        // A program that grabs the server must not stop the picture.
        if let Ok(cookie) = x.xtest_grab_control(true) {
            cookie.ignore_error();
        }
        x.xfixes_query_version(2, 0)?.reply()?;
        x.damage_query_version(1, 1)?.reply()?;
        let (root, damage, region) =
            (x.setup().roots[screen].root, x.generate_id()?, x.generate_id()?);
        x.xfixes_create_region(region, &[])?;
        x.damage_create(damage, root, ReportLevel::NON_EMPTY)?.check()?;
        let (reader, copy, pointer) = (Reader::new(root), None, None);
        Ok(Self {
            x,
            root,
            damage,
            region,
            is_damaged: true,
            reader,
            copy,
            pointer,
            shows_pointer: true,
        })
    }

    pub fn still(mut self) -> Result<Picture, Fault> {
        let mut picture = self.reader.read(&self.x, self.whole()?)?;
        self.find_pointer()?;
        self.draw_pointer(&mut picture);
        Ok(picture)
    }

    /// Makes the next look read everything, and give a picture.
    pub fn forget(&mut self) {
        (self.copy, self.is_damaged) = (None, true);
    }

    pub fn is_damaged(&mut self) -> Result<bool, Fault> {
        while let Some(event) = self.x.poll_for_event()? {
            self.is_damaged |= matches!(event, Event::DamageNotify(_));
        }
        Ok(self.is_damaged)
    }

    /// Waits for the server to send something, after [`Self::is_damaged`] has taken all before it.
    pub fn wait(&self, at_most: Duration) -> io::Result<()> {
        let mut socket = [PollFd::new(self.x.stream(), PollFlags::IN)];
        match poll(&mut socket, Some(&Timespec::try_from(at_most).map_err(io::Error::other)?)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// A picture, unless it would be the same as the last.
    pub fn look(&mut self) -> Result<Option<Picture>, Fault> {
        // Taken before the pixels are, so that whatever is drawn meanwhile is reported again.
        self.is_damaged = false;
        self.x.damage_subtract(self.damage, NONE, self.region)?;
        let damaged = self.x.xfixes_fetch_region(self.region)?;
        let whole = self.whole()?;
        let damaged = damaged.reply()?;
        let mut changed = self.find_pointer()?;

        let size = Size::new(whole.width.into(), whole.height.into());
        if let Some(copy) = self.copy.as_mut().filter(|copy| copy.size() == size) {
            let is_few = damaged.rectangles.len() <= MAX_PARTS;
            let parts = if is_few { damaged.rectangles } else { vec![damaged.extents] };
            for part in parts.into_iter().filter_map(|part| aligned(part, whole)) {
                let pixels = self.reader.read(&self.x, part)?;
                changed |= copy.patch(&pixels, part.x as usize, part.y as usize);
            }
        } else {
            self.reader.share(&self.x, size)?;
            (self.copy, changed) = (Some(self.reader.read(&self.x, whole)?), true);
        }
        let mut picture = self.copy.as_ref().filter(|_| changed).cloned();
        picture.iter_mut().for_each(|picture| self.draw_pointer(picture));
        Ok(picture)
    }

    fn whole(&self) -> Result<Rectangle, Fault> {
        let root = self.x.get_geometry(self.root)?.reply()?;
        if usize::from(root.width) * usize::from(root.height) > MAX_PIXELS {
            return Err(Fault::TooLarge);
        }
        Ok(Rectangle { x: 0, y: 0, width: root.width, height: root.height })
    }

    /// Returns whether it has moved or changed its shape.
    fn find_pointer(&mut self) -> Result<bool, Fault> {
        if !self.shows_pointer {
            return Ok(false);
        }
        let found = match self.x.xfixes_get_cursor_image()?.reply() {
            Ok(pointer) => Some(pointer),
            // There is none, or the program that set it has ended.
            Err(ReplyError::X11Error(_)) => None,
            Err(error) => return Err(error.into()),
        };
        let is_huge = |it: &GetCursorImageReply| it.width.max(it.height) > MAX_POINTER_SIDE;
        self.shows_pointer = !found.as_ref().is_some_and(is_huge);
        let state = |it: &GetCursorImageReply| (it.x, it.y, it.cursor_serial);
        let before = std::mem::replace(&mut self.pointer, found.filter(|_| self.shows_pointer));
        Ok(before.as_ref().map(state) != self.pointer.as_ref().map(state))
    }

    fn draw_pointer(&self, picture: &mut Picture) {
        if let Some(it) = &self.pointer {
            let (left, top) = (it.x as isize - it.xhot as isize, it.y as isize - it.yhot as isize);
            picture.overlay(&it.cursor_image, it.width.into(), left, top);
        }
    }
}

fn is_bgrx(setup: &Setup, screen: usize) -> bool {
    let root = &setup.roots[screen];
    let mut visuals = root.allowed_depths.iter().flat_map(|depth| &depth.visuals);
    setup.image_byte_order == ImageOrder::LSB_FIRST
        && setup
            .pixmap_formats
            .iter()
            .any(|it| it.depth == root.root_depth && it.bits_per_pixel == 32)
        && visuals.any(|it| {
            it.visual_id == root.root_visual && (it.red_mask, it.blue_mask) == (0xff_0000, 0xff)
        })
}

/// Widened to even edges, since four pixels share their colour, and cut to the display.
fn aligned(part: Rectangle, whole: Rectangle) -> Option<Rectangle> {
    let span = |start: i16, length: u16, side: u16| {
        let from = start.max(0) & !1;
        let to = ((i32::from(start) + i32::from(length) + 1) & !1).min(side.into());
        (to > i32::from(from)).then(|| (from, (to - i32::from(from)) as u16))
    };
    let (x, width) = span(part.x, part.width, whole.width)?;
    let (y, height) = span(part.y, part.height, whole.height)?;
    Some(Rectangle { x, y, width, height })
}
