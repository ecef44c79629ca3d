//! Joins what a document shows into one text, so that a secret is found even when it is spread
//! over several elements, and finds the way back to where it is drawn.

use std::ops::Range;

use deskside_redact::Known;

use super::area::Area;

/// Less of a gap than this is no space.
const TOUCHING: f64 = 2.0;

struct Run<'a> {
    bytes: Range<usize>,
    area: Area,
    lines: &'a [(Range<usize>, Area)],
}

#[derive(Default)]
pub struct Text<'a> {
    text: String,
    runs: Vec<Run<'a>>,
}

impl<'a> Text<'a> {
    /// With no `lines`, a secret in `text` hides the whole of `area`.
    pub fn push(&mut self, text: &str, area: Area, lines: &'a [(Range<usize>, Area)]) {
        if text.is_empty() {
            return;
        }
        if let Some(last) = self.runs.last() {
            let before = last.lines.last().map_or(last.area, |line| line.1);
            let next = lines.first().map_or(area, |line| line.1);
            if next.top >= before.bottom - TOUCHING || next.bottom <= before.top + TOUCHING {
                self.text.push('\n');
            } else if (next.left - before.right).abs() >= TOUCHING {
                self.text.push(' ');
            }
        }
        let start = self.text.len();
        self.text.push_str(text);
        self.runs.push(Run { bytes: start..self.text.len(), area, lines });
    }

    /// Each line that holds part of a secret.
    pub fn secrets(&self, known: &[&Known]) -> Vec<Area> {
        let mut found = deskside_redact::scan(&self.text);
        found.extend(known.iter().flat_map(|known| known.find(&self.text)));
        // Joined to its neighbour, a secret may have lost the edge that it is known by.
        let apart = self.apart();
        found.extend(deskside_redact::scan(&apart).into_iter().map(|part| self.joined(part)));
        let in_apart = known.iter().flat_map(|known| known.find(&apart));
        found.extend(in_apart.map(|part| self.joined(part)));
        let mut areas = Vec::new();
        for secret in found {
            let first = self.runs.partition_point(|run| run.bytes.end <= secret.start);
            for run in self.runs[first..].iter().take_while(|run| run.bytes.start < secret.end) {
                self.lines_of(run, &secret, &mut areas);
            }
        }
        areas
    }

    /// The text with one more space before each run.
    fn apart(&self) -> String {
        let (mut apart, mut from) = (String::new(), 0);
        for run in &self.runs {
            apart.extend([&self.text[from..run.bytes.start], " "]);
            from = run.bytes.start;
        }
        apart + &self.text[from..]
    }

    /// Where a part of [`Self::apart`] is in the text.
    fn joined(&self, part: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let (mut spaces, mut most) = (0, self.runs.len());
            while spaces < most {
                let middle = (spaces + most) / 2;
                match self.runs[middle].bytes.start + middle < at {
                    true => spaces = middle + 1,
                    false => most = middle,
                }
            }
            at - spaces
        };
        place(part.start)..place(part.end)
    }

    fn lines_of(&self, run: &Run, secret: &Range<usize>, areas: &mut Vec<Area>) {
        let units = |end: usize| {
            let end = end.clamp(run.bytes.start, run.bytes.end);
            self.text[run.bytes.start..end].encode_utf16().count()
        };
        let (start, end, before) = (units(secret.start), units(secret.end), areas.len());
        let lines = run.lines.iter().filter(|(line, _)| line.start < end && start < line.end);
        areas.extend(lines.map(|(_, area)| *area));
        if areas.len() == before {
            areas.push(run.area);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: f64, line: f64) -> Area {
        Area::new([x, line * 20.0, 100.0, 20.0])
    }

    #[test]
    fn only_the_line_that_holds_a_secret_is_hidden() {
        let mut known = Known::default();
        known.add("tulip-garden");
        let lines = [(0..8, at(0.0, 0.0)), (9..21, at(0.0, 1.0)), (22..27, at(0.0, 2.0))];
        let mut text = Text::default();
        text.push("😀😀 hé! tulip-garden after", Area::new([0.0, 0.0, 100.0, 60.0]), &lines);
        let areas = text.secrets(&[&known]);
        assert!(!areas.is_empty() && areas.iter().all(|area| *area == at(0.0, 1.0)));
    }

    #[test]
    fn a_secret_is_found_across_elements_and_beside_one_that_touches_it() {
        let mut text = Text::default();
        text.push("sk-", at(0.0, 0.0), &[]);
        text.push(&"proj".repeat(6), at(100.0, 0.0), &[]);
        text.push("Key", at(0.0, 1.0), &[]);
        text.push(&format!("sk-{}", "live".repeat(6)), at(100.0, 1.0), &[]);
        text.push("Invoice", at(0.0, 2.0), &[]);
        assert_eq!(text.secrets(&[]), [at(0.0, 0.0), at(100.0, 0.0), at(100.0, 1.0)]);
    }
}
