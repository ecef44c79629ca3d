//! Rectangles, and the way from a frame's pixels to its parent's.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn new([x, y, width, height]: [f64; 4]) -> Self {
        Self { left: x, top: y, right: x + width, bottom: y + height }
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn moved(self, x: f64, y: f64) -> Self {
        Self {
            left: self.left + x,
            top: self.top + y,
            right: self.right + x,
            bottom: self.bottom + y,
        }
    }

    pub fn scaled(self, by: f64) -> Self {
        let Self { left, top, right, bottom } = self;
        Self { left: left * by, top: top * by, right: right * by, bottom: bottom * by }
    }

    /// The part of it that is in `other`, if any is.
    pub fn within(self, other: Self) -> Option<Self> {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        let (right, bottom) = (self.right.min(other.right), self.bottom.min(other.bottom));
        (left < right && top < bottom).then_some(Self { left, top, right, bottom })
    }

    fn around(points: [[f64; 2]; 4]) -> Self {
        let least = |axis: usize| points.iter().map(|p| p[axis]).fold(f64::INFINITY, f64::min);
        let most = |axis: usize| points.iter().map(|p| p[axis]).fold(f64::NEG_INFINITY, f64::max);
        Self { left: least(0), top: least(1), right: most(0), bottom: most(1) }
    }

    /// Where this part of a frame's `viewport` is drawn, given where the viewport's corners are,
    /// clockwise from its top left.
    pub fn placed(self, viewport: Self, corners: [[f64; 2]; 4]) -> Self {
        let [a, b, c, d] = corners;
        // In perspective the corners do not say where the rest is.
        if (0..2).any(|axis| (a[axis] + c[axis] - b[axis] - d[axis]).abs() > 1.0) {
            return Self::around(corners);
        }
        let at = |x: f64, y: f64| {
            let (across, down) = (x / viewport.right, y / viewport.bottom);
            [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * across + (d[axis] - a[axis]) * down)
        };
        let Self { left, top, right, bottom } = self;
        Self::around([at(left, top), at(right, top), at(right, bottom), at(left, bottom)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_area_follows_its_frame_when_that_is_scaled_turned_or_tilted() {
        let (area, frame) =
            (Area::new([0.0, 0.0, 50.0, 25.0]), Area::new([0.0, 0.0, 200.0, 100.0]));
        let halved = [[10.0, 10.0], [110.0, 10.0], [110.0, 60.0], [10.0, 60.0]];
        assert_eq!(area.placed(frame, halved), Area::new([10.0, 10.0, 25.0, 12.5]));
        let upside_down = [[200.0, 100.0], [0.0, 100.0], [0.0, 0.0], [200.0, 0.0]];
        assert_eq!(area.placed(frame, upside_down), Area::new([150.0, 75.0, 50.0, 25.0]));
        let tilted = [[0.0, 0.0], [200.0, 20.0], [200.0, 80.0], [0.0, 100.0]];
        assert_eq!(area.placed(frame, tilted), frame);
    }
}
