//! A picture as three YUV 4:2:0 planes, in BT.601's limited range.

/// A width and a height, in samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// The smallest picture that the encoder takes is one macroblock.
    const MIN_SIDE: usize = 16;

    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub fn chroma(self) -> Self {
        Self::new(self.width.div_ceil(2), self.height.div_ceil(2))
    }

    /// The size of the frame that holds a picture of this size: 4:2:0 video has even sides.
    pub fn coded(self) -> Self {
        let side = |side: usize| side.next_multiple_of(2).max(Self::MIN_SIDE);
        Self::new(side(self.width), side(self.height))
    }
}

#[derive(Clone)]
pub struct Plane {
    /// The part that holds the picture.
    pub size: Size,
    pub stride: usize,
    pub samples: Vec<u8>,
}

impl Plane {
    /// A plane with room for `size` inside `room`.
    pub fn new(size: Size, room: Size) -> Self {
        Self { size, stride: room.width, samples: vec![0; room.width * room.height] }
    }

    pub fn room(&self) -> Size {
        Size::new(self.stride, self.samples.len() / self.stride)
    }

    /// Repeats the last column and row to the edges. Scaling by one pixel would blur all the text.
    pub fn pad(&mut self) {
        let Size { width, height } = self.size;
        if width < self.stride {
            for row in self.samples.chunks_exact_mut(self.stride).take(height) {
                let last = row[width - 1];
                row[width..].fill(last);
            }
        }
        let (picture, below) = self.samples.split_at_mut(height * self.stride);
        for row in below.chunks_exact_mut(self.stride) {
            row.copy_from_slice(&picture[(height - 1) * self.stride..]);
        }
    }
}

#[derive(Clone)]
pub struct Picture {
    /// Y, Cb and Cr.
    pub planes: [Plane; 3],
}

impl Picture {
    pub fn new(size: Size) -> Self {
        let chroma = || Plane::new(size.chroma(), size.coded().chroma());
        Self { planes: [Plane::new(size, size.coded()), chroma(), chroma()] }
    }

    pub fn size(&self) -> Size {
        self.planes[0].size
    }
}
