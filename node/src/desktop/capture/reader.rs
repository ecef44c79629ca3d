//! Reads a part of the root window, through shared memory where the server can share it.

use std::fs::File;
use std::os::unix::fs::FileExt;

use deskside_pixels::{Picture, Size};
use x11rb::connection::Connection;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, Rectangle, Window};
use x11rb::rust_connection::RustConnection;

use super::Fault;

const PIXEL_BYTES: usize = 4;

pub struct Reader {
    root: Window,
    /// It is read as a file, since a mapping would fault if the server shrank it.
    shared: Option<(shm::Seg, File)>,
    bytes: Vec<u8>,
}

impl Reader {
    /// Reads over the socket, until it is told to [share](Self::share).
    pub fn new(root: Window) -> Self {
        Self { root, shared: None, bytes: Vec::new() }
    }

    /// Has the server make room for a picture of this size.
    pub fn share(&mut self, x: &RustConnection, size: Size) -> Result<(), Fault> {
        if let Some((old, _)) = self.shared.take() {
            x.shm_detach(old)?;
        }
        let (segment, bytes) = (x.generate_id()?, size.width * size.height * PIXEL_BYTES);
        let made = x.shm_create_segment(segment, bytes as u32, false);
        match made.map_err(Into::into).and_then(|cookie| cookie.reply()) {
            Ok(reply) => self.shared = Some((segment, reply.shm_fd.into())),
            Err(error) => tracing::warn!(%error, "no shared memory: the display is read slowly"),
        }
        Ok(())
    }

    pub fn read(&mut self, x: &RustConnection, part: Rectangle) -> Result<Picture, Fault> {
        let Rectangle { x: left, y: top, width, height } = part;
        let (size, format) = (Size::new(width.into(), height.into()), ImageFormat::Z_PIXMAP);
        let length = size.width * size.height * PIXEL_BYTES;
        if let Some((segment, file)) = &self.shared {
            x.shm_get_image(self.root, left, top, width, height, !0, format.into(), *segment, 0)?
                .reply()?;
            self.bytes.resize(self.bytes.len().max(length), 0);
            file.read_exact_at(&mut self.bytes[..length], 0)?;
        } else {
            self.bytes =
                x.get_image(format, self.root, left, top, width, height, !0)?.reply()?.data;
        }
        Ok(Picture::from_bgrx(self.bytes.get(..length).ok_or(Fault::Colours)?, size))
    }
}
