//! Gives an outside encoder's frames the shape that a node's have: every keyframe begins with its
//! parameter sets, and every payload fits a viewer's datagram. The formats are those of RFC 6184.

use std::collections::BTreeMap;
use std::sync::Arc;

const NAL_TYPE: u8 = 0x1f;
const IDR: u8 = 5;
const SPS: u8 = 7;
const PPS: u8 = 8;
const DELIMITER: u8 = 9;
const FILLER: u8 = 12;
const STAP_A: u8 = 24;
const FU_A: u8 = 28;
const FIRST: u8 = 0x80;
const LAST: u8 = 0x40;

/// With its headers, this fits the 1,280 bytes of a narrow tunnel.
const MAX_MENDED_BYTES: usize = 1200;
/// Encoders use one or two.
const MAX_PICTURE_SETS: usize = 32;

type Payload = Arc<[u8]>;

/// A unit, or the first fragment of one: its header, and what follows that in this payload.
struct Unit<'a> {
    header: u8,
    body: &'a [u8],
    is_whole: bool,
}

impl Unit<'_> {
    fn kind(&self) -> u8 {
        self.header & NAL_TYPE
    }

    /// A slice header begins with the number of its first macroblock, and 0 is a single 1 bit.
    fn starts_idr(&self) -> bool {
        self.kind() == IDR && self.body.first().is_some_and(|byte| byte & 0x80 != 0)
    }
}

/// The units that begin in a payload.
fn units(payload: &[u8]) -> impl Iterator<Item = Unit<'_>> {
    let (single, mut aggregated) = match payload {
        [kind, rest @ ..] if kind & NAL_TYPE == STAP_A => (None, rest),
        [kind, flags, body @ ..] if kind & NAL_TYPE == FU_A => {
            let unit =
                Unit { header: (kind & !NAL_TYPE) | (flags & NAL_TYPE), body, is_whole: false };
            ((flags & FIRST != 0).then_some(unit), &[][..])
        }
        [header, body @ ..] => (Some(Unit { header: *header, body, is_whole: true }), &[][..]),
        [] => (None, payload),
    };
    single.into_iter().chain(std::iter::from_fn(move || {
        let (size, rest) = aggregated.split_first_chunk()?;
        let (unit, rest) = rest.split_at_checked(u16::from_be_bytes(*size).into())?;
        aggregated = rest;
        unit.split_first().map(|(&header, body)| Unit { header, body, is_whole: true })
    }))
}

/// Whether a payload has one of the forms that a non-interleaved stream is made of.
pub fn is_h264(payload: &[u8]) -> bool {
    payload
        .first()
        .is_none_or(|byte| byte & 0x80 == 0 && matches!(byte & NAL_TYPE, 1..=STAP_A | FU_A))
}

/// The leading Exp-Golomb number of a picture parameter set, which is its id, left in its code.
fn set_id(body: &[u8]) -> u32 {
    let bits = (0..4).fold(0, |bits, at| (bits << 8) | u32::from(*body.get(at).unwrap_or(&0)));
    bits >> 31u32.saturating_sub(2 * bits.leading_zeros())
}

#[derive(Debug, Clone, Default)]
pub struct Mender {
    sequence_set: Option<Payload>,
    picture_sets: BTreeMap<u32, Payload>,
}

impl Mender {
    /// Remembers the parameter sets in a payload, whatever becomes of its frame.
    pub fn note(&mut self, payload: &[u8]) {
        let fits = |unit: &Unit| unit.is_whole && unit.body.len() < MAX_MENDED_BYTES;
        for unit in units(payload).filter(fits) {
            let whole = || [&[unit.header], unit.body].concat().into();
            if unit.kind() == SPS {
                self.sequence_set = Some(whole());
            } else if unit.kind() == PPS {
                self.picture_sets.insert(set_id(unit.body), whole());
                if self.picture_sets.len() > MAX_PICTURE_SETS {
                    self.picture_sets.pop_last();
                }
            }
        }
    }

    /// Whether a decoder can start at this payload, given the sets that are remembered.
    pub fn can_start(&self, payload: &[u8]) -> bool {
        self.has_sets() && units(payload).any(|unit| unit.starts_idr())
    }

    /// The frame's payloads and whether it is a keyframe, or `None` if it holds no picture.
    pub fn mend(&mut self, payloads: &[Payload]) -> Option<(Vec<Payload>, bool)> {
        // Sets that came early, for a later frame, must not replace this one's own.
        payloads.iter().for_each(|payload| self.note(payload));
        let all = || payloads.iter().flat_map(|payload| units(payload));
        if !all().any(|unit| (1..=IDR).contains(&unit.kind())) {
            return None;
        }
        let is_keyframe = self.has_sets() && all().any(|unit| unit.starts_idr());
        let mut mended = Vec::with_capacity(payloads.len());
        if is_keyframe {
            mended.extend(self.sequence_set.iter().chain(self.picture_sets.values()).cloned());
        }
        let is_spare = |unit: &Unit| match unit.kind() {
            SPS | PPS => is_keyframe && unit.body.len() < MAX_MENDED_BYTES,
            kind => matches!(kind, DELIMITER | FILLER),
        };
        // A fragmented unit, of which some fragments were too large, is cut again as a whole.
        let mut fragments = 0..0;
        for (at, payload) in payloads.iter().enumerate() {
            match **payload {
                [kind, flags, ..] if kind & NAL_TYPE == FU_A => {
                    if flags & FIRST != 0 || fragments.end != at {
                        fragments.start = at;
                    }
                    fragments.end = at + 1;
                    if flags & LAST != 0 {
                        refragment(&payloads[fragments.clone()], &mut mended);
                        fragments.start = fragments.end;
                    }
                }
                _ if payload.len() <= MAX_MENDED_BYTES && !units(payload).any(|u| is_spare(&u)) => {
                    mended.push(payload.clone());
                }
                _ => units(payload)
                    .filter(|unit| !is_spare(unit))
                    .for_each(|unit| cut(unit.header, unit.body, &mut mended)),
            }
        }
        (!mended.is_empty()).then_some((mended, is_keyframe))
    }

    fn has_sets(&self) -> bool {
        self.sequence_set.is_some() && !self.picture_sets.is_empty()
    }
}

/// Passes on all the fragments of one unit. A unit whose start is missing is dropped.
fn refragment(fragments: &[Payload], out: &mut Vec<Payload>) {
    let Some(Unit { header, .. }) = units(&fragments[0]).next() else { return };
    if header & NAL_TYPE == FILLER {
        return;
    }
    if fragments.iter().all(|fragment| fragment.len() <= MAX_MENDED_BYTES) {
        out.extend_from_slice(fragments);
    } else {
        let bodies: Vec<_> = fragments.iter().map(|fragment| &fragment[2..]).collect();
        cut(header, &bodies.concat(), out);
    }
}

fn cut(header: u8, body: &[u8], out: &mut Vec<Payload>) {
    if body.len() < MAX_MENDED_BYTES {
        return out.push([&[header], body].concat().into());
    }
    let chunks = body.chunks(MAX_MENDED_BYTES - 2);
    let last = chunks.len() - 1;
    out.extend(chunks.enumerate().map(|(at, chunk)| {
        let flags = (u8::from(at == 0) * FIRST) | (u8::from(at == last) * LAST);
        [&[(header & !NAL_TYPE) | FU_A, flags | (header & NAL_TYPE)], chunk].concat().into()
    }));
}

#[cfg(test)]
mod tests;
