//! Rectangles on a display, in its pixels.

pub type Point = (i32, i32);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Area {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Area {
    /// Programs report any numbers, such as `i32::MIN` for what is out of sight.
    pub fn new(x: i32, y: i32, width: i32, height: i32) -> Self {
        let [left, top, width, height] = [x, y, width, height].map(|it| it.clamp(-65536, 65536));
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn is_empty(self) -> bool {
        self.left >= self.right || self.top >= self.bottom
    }

    pub fn has(self, (x, y): Point) -> bool {
        (self.left..self.right).contains(&x) && (self.top..self.bottom).contains(&y)
    }

    pub fn centre(self) -> Point {
        ((self.left + self.right) / 2, (self.top + self.bottom) / 2)
    }

    pub fn within(self, other: Self) -> Self {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        Self {
            left,
            top,
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// How far apart the two's furthest edges are.
    pub fn distance(self, other: Self) -> i32 {
        let across = (self.left - other.left).abs().max((self.right - other.right).abs());
        across.max((self.top - other.top).abs()).max((self.bottom - other.bottom).abs())
    }

    /// What is left of it around `other`.
    pub fn without(self, other: Self) -> Vec<Self> {
        let hole = self.within(other);
        if hole.is_empty() {
            return vec![self];
        }
        let around = [
            Self { bottom: hole.top, ..self },
            Self { top: hole.bottom, ..self },
            Self { left: self.left, right: hole.left, ..hole },
            Self { left: hole.right, right: self.right, ..hole },
        ];
        around.into_iter().filter(|it| !it.is_empty()).collect()
    }

    /// Its columns and its rows, from 0 on.
    pub fn spans(self) -> [std::ops::Range<usize>; 2] {
        [(self.left, self.right), (self.top, self.bottom)]
            .map(|(from, to)| from.max(0) as usize..to.max(from).max(0) as usize)
    }
}

impl std::fmt::Display for Area {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { left, top, right, bottom } = self;
        write!(f, "{}x{} at {left},{top}", right - left, bottom - top)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_around_a_hole_has_each_other_point_once() {
        let mut random = fastrand::Rng::with_seed(9);
        let mut any = || {
            let [x, y, width, height] = [(); 4].map(|()| random.i32(-2..8));
            Area::new(x, y, width, height)
        };
        for _ in 0..300 {
            let (area, hole) = (any(), any());
            let rest = area.without(hole);
            for point in (-3..16).flat_map(|x| (-3..16).map(move |y| (x, y))) {
                let times = rest.iter().filter(|it| it.has(point)).count();
                assert_eq!(times, usize::from(area.has(point) && !hole.has(point)));
            }
        }
    }
}
