//! Frames the bytes that come down the browser's pipe.

use bytes::{Buf, BytesMut};

pub const READ_BYTES: usize = 256 << 10;

pub enum Piece<'a> {
    Whole(&'a str),
    /// The start of a message that is over the limit. The rest is thrown away.
    Oversized(&'a str),
}

/// Cuts the pipe's bytes into messages at each zero byte.
pub struct Splitter {
    buffer: BytesMut,
    limit: usize,
    /// How much of the buffer is known to hold no zero.
    searched: usize,
    skipping: bool,
}

impl Splitter {
    pub fn new(limit: usize) -> Self {
        Self { buffer: BytesMut::new(), limit, searched: 0, skipping: false }
    }

    pub fn space(&mut self) -> &mut BytesMut {
        self.buffer.reserve(READ_BYTES);
        &mut self.buffer
    }

    pub fn drain(&mut self, mut each: impl FnMut(Piece)) {
        loop {
            let zero =
                memchr::memchr(0, &self.buffer[self.searched..]).map(|at| self.searched + at);
            let length = zero.unwrap_or(self.buffer.len());
            if !self.skipping && length > self.limit {
                each(Piece::Oversized(&String::from_utf8_lossy(&self.buffer[..length.min(32)])));
                self.skipping = true;
            }
            if zero.is_none() {
                if self.skipping {
                    self.buffer = BytesMut::new();
                }
                self.searched = self.buffer.len();
                return;
            }
            if !std::mem::take(&mut self.skipping) {
                match str::from_utf8(&self.buffer[..length]) {
                    Ok(text) => each(Piece::Whole(text)),
                    Err(_) => each(Piece::Whole(&String::from_utf8_lossy(&self.buffer[..length]))),
                }
            }
            self.buffer.advance(length + 1);
            self.searched = 0;
            if length > 16 * READ_BYTES {
                // Gives a large message's memory back.
                self.buffer = BytesMut::from(&self.buffer[..]);
            }
        }
    }
}
