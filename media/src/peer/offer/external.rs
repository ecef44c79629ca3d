//! What an outside encoder's offer says of its video.

use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use deskside_protocol::PerQuality;
use str0m::format::{Codec, PayloadParams};
use str0m::media::{Pt, Rid};

use crate::OfferError;

const MAX_PARAMETER_SETS: usize = 8;
const MAX_CODECS_NAMED: usize = 6;
/// Baseline, Main and High, or none named. Browsers decode no others in WebRTC.
const PROFILES: [u8; 4] = [0, 0x42, 0x4d, 0x64];
/// The usual names of layers, from the largest. `h` is both "half" after `f`, and "high".
const NAMES: [&[&str]; 4] = [
    &["f", "full"],
    &["h", "half", "hi", "high", "sharp"],
    &["m", "mid", "med", "medium", "smooth"],
    &["q", "quarter", "l", "lo", "low", "steady"],
];

/// The formats that viewers can play. Single units are cut to size, so mode 0 serves too.
pub fn playable(offered: Vec<PayloadParams>) -> Result<Vec<PayloadParams>, OfferError> {
    let (mut h264, others): (Vec<_>, Vec<_>) =
        offered.into_iter().partition(|codec| codec.spec().codec == Codec::H264);
    if h264.is_empty() {
        let mut names: Vec<_> = others.iter().map(|codec| codec.spec().codec.to_string()).collect();
        names.sort();
        names.dedup();
        names.truncate(MAX_CODECS_NAMED);
        let listed = if names.is_empty() { "no H.264".into() } else { names.join(" and ") };
        return Err(OfferError::Unplayable(listed));
    }
    h264.retain(|codec| {
        let format = codec.spec().format;
        let [_, profile, ..] = format.profile_level_id.unwrap_or(0).to_be_bytes();
        PROFILES.contains(&profile) && format.packetization_mode.unwrap_or(0) <= 1
    });
    if h264.is_empty() {
        return Err(OfferError::Unplayable("H.264 in another profile or mode".into()));
    }
    Ok(h264)
}

/// Which of `rids` each tier is. Of two, the smaller is Steady; of four or more, some go unused.
pub fn layers(offer: &str, mut rids: Vec<Rid>) -> PerQuality<Option<Rid>> {
    let limit = |rid: &Rid, name: &str| -> Option<u64> {
        parameter(offer, &format!("a=rid:{rid} send "), name)?.parse().ok()
    };
    let by_name = |rid: &Rid| NAMES.iter().position(|names| names.contains(&&**rid));
    let limits = ["max-width", "max-height", "max-fs", "max-br"];
    if let Some(name) = limits.iter().find(|name| rids.iter().all(|id| limit(id, name).is_some())) {
        rids.sort_by_cached_key(|rid| Reverse(limit(rid, name)));
    } else if rids.iter().all(|rid| by_name(rid).is_some()) {
        rids.sort_by_key(by_name);
    }
    let count = rids.len();
    let middle = (count > 2).then(|| rids[count / 2]);
    PerQuality([rids.first().copied(), middle, rids.last().copied().filter(|_| count > 1)])
}

/// The units in `sprop-parameter-sets`, which some encoders send nowhere else.
pub fn parameter_sets(offer: &str, format: Pt) -> Vec<Vec<u8>> {
    let sets = parameter(offer, &format!("a=fmtp:{format} "), "sprop-parameter-sets");
    let sets = sets.unwrap_or_default().split(',').take(MAX_PARAMETER_SETS);
    let decode = |set: &str| BASE64_STANDARD_NO_PAD.decode(set.trim_end_matches('=')).ok();
    sets.filter_map(decode).filter(|set| !set.is_empty()).collect()
}

fn parameter<'a>(offer: &'a str, line_start: &str, name: &str) -> Option<&'a str> {
    let mut pairs = super::value(offer, line_start)?.split(';');
    pairs.find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layers_are_ranked_by_their_limits_then_their_names_then_their_order() {
        let sized = "a=rid:a send max-width=320\r\na=rid:b send pt=96;max-width=1280;max-fps=30";
        for (offer, rids, expected) in [
            (sized, "a b", "b - a"),
            (sized, "a b c", "a b c"),
            ("", "q h f", "f h q"),
            ("", "l m h", "h m l"),
            ("", "0 1 2 3", "0 2 3"),
            ("", "only", "only - -"),
        ] {
            let ranked = layers(offer, rids.split(' ').map(Rid::from).collect());
            let names = ranked.0.map(|rid| rid.map_or("-".into(), |rid| rid.to_string()));
            assert_eq!(names.join(" "), expected);
        }
    }

    #[test]
    fn parameter_sets_are_read_for_the_chosen_format_and_bad_ones_are_left_out() {
        let offer = "a=fmtp:9 sprop-parameter-sets=AAAA\n\
                     a=fmtp:96 packetization-mode=1; sprop-parameter-sets=Z0I=,!,aM4;x=1\n";
        assert_eq!(parameter_sets(offer, 96.into()), [[0x67, 0x42], [0x68, 0xce]]);
        assert!(parameter_sets(offer, 97.into()).is_empty());
    }
}
