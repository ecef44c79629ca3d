//! Wraps H.264 frames as a fragmented MP4 file, with one frame in each fragment.

use std::time::Duration;

use deskside_pixels::Size;
use mp4_atom::{
    Avc1, Avcc, Dinf, Dref, DrefEntry, Encode, Ftyp, Hdlr, Mdat, Mdhd, Mdia, Mfhd, Minf, Moof,
    Moov, Mvex, Mvhd, Stbl, Stco, Stsd, Tfdt, Tfhd, Tkhd, Traf, Trak, Trex, Trun, TrunEntry,
    TrunSamples, Url, Visual, Vmhd,
};

use crate::picture::Encoded;

const TRACK: u32 = 1;
const MILLISECONDS: u32 = 1000;
const SPS: u8 = 7;
const PPS: u8 = 8;
/// A sample's flags (ISO 14496-12, 8.8.3.1): it depends on no other, or it does and is no sync.
const KEYFRAME: u32 = 0x0200_0000;
const DELTA: u32 = 0x0101_0000;
const BOX_HEADER_BYTES: usize = 8;

pub struct Mp4 {
    size: Size,
    fragments: u32,
    reached: Duration,
}

impl Mp4 {
    pub fn new(size: Size) -> Self {
        Self { size, fragments: 0, reached: Duration::ZERO }
    }

    /// The file's next piece, which shows `frame` up to `until`. The first must be a keyframe.
    pub fn piece(&mut self, frame: &Encoded, until: Duration) -> Option<Vec<u8>> {
        let (mut piece, mut data) = (Vec::new(), Vec::new());
        if self.fragments == 0 {
            let set = |wanted| units(&frame.data).find(|unit| kind(unit) == wanted);
            self.header(Avcc::new(set(SPS)?, set(PPS)?).ok()?, &mut piece).ok()?;
        }
        for unit in units(&frame.data).filter(|unit| ![SPS, PPS].contains(&kind(unit))) {
            data.extend((unit.len() as u32).to_be_bytes());
            data.extend(unit);
        }
        let start = std::mem::replace(&mut self.reached, until).as_millis();
        self.fragments += 1;
        let sample = TrunEntry {
            duration: Some(until.as_millis().checked_sub(start)?.try_into().ok()?),
            size: Some(data.len() as u32),
            flags: Some(if frame.keyframe { KEYFRAME } else { DELTA }),
            cts: None,
        };
        let trun = Trun { data_offset: Some(0), samples: TrunSamples::Explicit(vec![sample]) };
        let traf = Traf {
            tfhd: Tfhd { track_id: TRACK, default_base_is_moof: true, ..Tfhd::default() },
            tfdt: Some(Tfdt { base_media_decode_time: start as u64 }),
            trun: vec![trun],
            ..Traf::default()
        };
        let mut moof = Moof { mfhd: Mfhd { sequence_number: self.fragments }, traf: vec![traf] };
        let mut measured = Vec::new();
        moof.encode(&mut measured).ok()?;
        moof.traf[0].trun[0].data_offset = Some((measured.len() + BOX_HEADER_BYTES) as i32);
        moof.encode(&mut piece).ok()?;
        Mdat { data }.encode(&mut piece).ok()?;
        Some(piece)
    }

    fn header(&self, avcc: Avcc, out: &mut Vec<u8>) -> mp4_atom::Result<()> {
        let (width, height) = (self.size.width as u16, self.size.height as u16);
        let compatible_brands = [b"isom", b"iso6", b"avc1", b"mp41"].map(Into::into).into();
        Ftyp { major_brand: b"iso6".into(), minor_version: 0, compatible_brands }.encode(out)?;
        let visual = Visual { data_reference_index: 1, width, height, ..Visual::default() };
        let stsd = Stsd { codecs: vec![Avc1 { visual, avcc, ..Avc1::default() }.into()] };
        let minf = Minf {
            vmhd: Some(Vmhd::default()),
            dinf: Dinf { dref: Dref { entries: vec![DrefEntry::Url(Url::default())] } },
            stbl: Stbl { stsd, stco: Some(Stco::default()), ..Stbl::default() },
            ..Minf::default()
        };
        let mdia = Mdia {
            mdhd: Mdhd { timescale: MILLISECONDS, language: "und".into(), ..Mdhd::default() },
            hdlr: Hdlr { handler: b"vide".into(), name: "Screen".into() },
            minf,
        };
        let (width, height) = (width.into(), height.into());
        let tkhd = Tkhd {
            track_id: TRACK,
            enabled: true,
            in_movie: true,
            width,
            height,
            ..Tkhd::default()
        };
        let trex = Trex { track_id: TRACK, default_sample_description_index: 1, ..Trex::default() };
        let moov = Moov {
            mvhd: Mvhd {
                timescale: MILLISECONDS,
                rate: 1.into(),
                next_track_id: TRACK + 1,
                ..Mvhd::default()
            },
            mvex: Some(Mvex { mehd: None, trex: vec![trex] }),
            trak: vec![Trak { tkhd, mdia, ..Trak::default() }],
            ..Moov::default()
        };
        moov.encode(out)
    }
}

/// The NAL units of an Annex B frame, without their start codes.
fn units(frame: &[u8]) -> impl Iterator<Item = &[u8]> {
    openh264::nal_units(frame).filter_map(|unit| {
        let start = unit.iter().position(|byte| *byte != 0)? + 1;
        unit.get(start..=unit.iter().rposition(|byte| *byte != 0)?).filter(|unit| !unit.is_empty())
    })
}

fn kind(unit: &[u8]) -> u8 {
    unit[0] & 0x1f
}
