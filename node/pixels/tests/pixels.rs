use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use deskside_pixels::*;

fn jpeg(size: Size, sampling: SamplingFactor, paint: impl Fn(usize, usize) -> [u8; 3]) -> Vec<u8> {
    let Size { width, height } = size;
    let rgb: Vec<_> = (0..width * height).flat_map(|at| paint(at % width, at / width)).collect();
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 90);
    encoder.set_sampling_factor(sampling);
    encoder.encode(&rgb, width as u16, height as u16, ColorType::Rgb).unwrap();
    file
}

fn read(file: &[u8]) -> Result<Picture, Unusable> {
    decode(&STANDARD.encode(file))
}

fn grey(size: Size, paint: impl Fn(usize, usize) -> u8) -> Arc<Picture> {
    Arc::new(read(&jpeg(size, SamplingFactor::R_4_2_0, |x, y| [paint(x, y); 3])).unwrap())
}

const PAGE: Size = Size::new(640, 320);
const SIDEBAR: usize = 128;

/// Lines of small print beside a sidebar that does not scroll.
fn page(top: usize) -> impl Fn(usize, usize) -> u8 {
    move |x, y| {
        let y = if x < SIDEBAR { y } else { y + top };
        let hash = (((x / 3) << 16) + y / 2) as u64;
        let hash = (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32).pow(2) >> 24;
        if y % 20 < 10 && hash.is_multiple_of(3) { 30 } else { 240 }
    }
}

fn luma(picture: &Picture, x: usize, y: usize) -> u8 {
    picture.planes[0].samples[y * picture.planes[0].stride + x]
}

#[test]
fn a_pointer_is_blended_in_and_cut_off_at_the_edges() {
    let (white, half_black, clear) = (0xffff_ffff, 0x8000_0000, 0);
    let mut picture = Picture::grey(Size::new(16, 16), 116);
    picture.overlay(&[white, white, half_black, clear].repeat(2), 4, -1, 15);
    let row = |y| [0, 1, 2, 15].map(|x| luma(&picture, x, y));
    assert_eq!([row(14), row(15)], [[116; 4], [235, 65, 116, 116]]);
}

#[test]
fn colours_land_in_limited_range_whatever_the_sampling() {
    let colours = [
        ([0, 0, 0], [16, 128, 128]),
        ([255, 255, 255], [235, 128, 128]),
        ([255, 0, 0], [81, 90, 240]),
        ([0, 0, 255], [41, 240, 110]),
    ];
    for sampling in [SamplingFactor::R_4_2_0, SamplingFactor::R_4_2_2, SamplingFactor::R_4_4_4] {
        for (rgb, yuv) in colours {
            let picture = read(&jpeg(Size::new(37, 21), sampling, |_, _| rgb)).unwrap();
            for (plane, wanted) in picture.planes.iter().zip(yuv) {
                let near = |sample: &u8| sample.abs_diff(wanted) <= 1;
                assert!(plane.samples.iter().all(near), "{rgb:?} at {sampling:?}");
            }
        }
    }
}

#[test]
fn a_grey_file_has_no_colour() {
    let mut file = Vec::new();
    Encoder::new(&mut file, 90).encode(&[255; 400], 20, 20, ColorType::Luma).unwrap();
    assert_eq!(read(&file).unwrap().planes.map(|plane| plane.samples[0]), [235, 128, 128]);
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let cause = |result: Result<Picture, Unusable>| result.err().unwrap().0;
    assert_eq!(cause(decode("?")), "it is not base64");
    assert_eq!(cause(read(b"GIF89a")), "it is not a whole JPEG file");

    let mut file = jpeg(PAGE, SamplingFactor::R_4_2_0, |x, y| [page(0)(x, y); 3]);
    assert_eq!(cause(read(&file[..file.len() / 2])), "it is not a whole JPEG file");
    let header = file.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    file[header + 5..][..4].copy_from_slice(&[0x3f, 0, 0x3f, 0]);
    assert!(cause(read(&file)).contains("more than 64 million"));
}

#[test]
fn a_scroll_is_found_through_jpeg_noise_and_a_new_page_is_not_one() {
    let old = grey(PAGE, page(300));
    for shift in [1, 60, -37, 250, -251] {
        let new = grey(PAGE, page(300usize.strict_add_signed(shift)));
        assert_eq!(scroll::find(&old, &new), Some(shift));
    }
    assert_eq!(scroll::find(&old, &old), None);
    assert_eq!(scroll::find(&old, &grey(PAGE, page(9000))), None);
}

#[test]
fn a_dot_or_a_faint_tint_that_comes_with_a_scroll_still_shows() {
    let mut fitter = Fitter::new(PAGE.width);
    let old = fitter.fit(grey(PAGE, page(0))).unwrap();
    let whole = grey(PAGE, |x, y| match (x, y) {
        (300, 45) => 150,
        (400..464, 96..160) => page(10)(x, y) - 4,
        _ => page(10)(x, y),
    });
    let new = fitter.fit(whole.clone()).unwrap();
    assert!((200..280).all(|x| luma(&new, x, 212) == luma(&old, x, 222)), "pixels were reused");
    assert_eq!(luma(&new, 300, 45), luma(&whole, 300, 45));
    assert!((400..464).all(|x| (96..160).all(|y| luma(&new, x, y) == luma(&whole, x, y))));
}

#[test]
fn a_scaled_scroll_moves_by_whole_rows_without_drifting_and_its_sidebar_holds_still() {
    let mut fitter = Fitter::new(400);
    let first = fitter.fit(grey(PAGE, page(0))).unwrap();
    for top in (7..200).step_by(7) {
        let now = fitter.fit(grey(PAGE, page(top))).unwrap();
        let exact = top as f64 * 400.0 / 640.0;
        let moved_by = |rows: f64| {
            let same = |x, y| luma(&now, x, y) == luma(&first, x, y + rows as usize);
            (rows - exact).abs() <= 0.5 && (96..400).all(|x| (16..64).all(|y| same(x, y)))
        };
        assert!(moved_by(exact.floor()) || moved_by(exact.ceil()), "at {top}");
        assert!((0..64).all(|x| (0..200).all(|y| luma(&now, x, y) == luma(&first, x, y))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_picture_fits_in_proportion_and_is_never_scaled_up(
        width in 1..8000usize,
        height in 1..8000usize,
        max_width in 160..=3840usize,
    ) {
        let size = scale::fit(Size::new(width, height), max_width);
        prop_assert!(size.width <= width && size.height <= height);
        prop_assert!(size.coded().width <= max_width && size.height <= 3840);
        prop_assert!((size.width * height).abs_diff(size.height * width) <= width + height);
        if width < max_width && height <= 2160 {
            prop_assert_eq!(size, Size::new(width, height));
        }
    }

    #[test]
    fn pictures_of_any_size_scroll_without_harm(
        width in 1..700usize,
        height in 1..120usize,
        max_width in 160..700usize,
        tops in proptest::collection::vec(0..60usize, 3),
    ) {
        let (size, mut fitter) = (Size::new(width, height), Fitter::new(max_width));
        for top in tops {
            let fitted = fitter.fit(grey(size, page(top))).unwrap();
            prop_assert_eq!(fitted.planes[0].room(), scale::fit(size, max_width).coded());
            prop_assert!(fitted.planes[0].samples.iter().all(|luma| (16..=235).contains(luma)));
        }
    }

    #[test]
    fn a_displays_colours_are_those_of_bt_601(blue: u8, green: u8, red: u8, side in 1..40usize) {
        let pixels = [blue, green, red, 0].repeat(side * 3);
        let picture = Picture::from_bgrx(&pixels, Size::new(side, 3));
        let [red, green, blue] = [red, green, blue].map(|it| f64::from(it) / 255.0);
        let y = 0.299 * red + 0.587 * green + 0.114 * blue;
        let (cb, cr) = ((blue - y) / 1.772, (red - y) / 1.402);
        let exact = [16.0 + 219.0 * y, 128.0 + 224.0 * cb, 128.0 + 224.0 * cr];
        for (plane, exact) in picture.planes.iter().zip(exact) {
            prop_assert!(plane.samples.iter().all(|it| (f64::from(*it) - exact).abs() < 1.5));
        }
    }

    #[test]
    fn patching_what_changed_gives_the_same_as_converting_everything(
        (width, height) in (1..40usize, 1..40usize),
        (left, top, across, down) in (0..20usize, 0..20usize, 1..20usize, 1..20usize),
    ) {
        let (left, top) = ((left * 2 % width) & !1, (top * 2 % height) & !1);
        let (xs, ys) = (left..width.min(left + across * 2), top..height.min(top + down * 2));
        let convert = |columns: Range<usize>, rows: Range<usize>, is_new: bool| {
            let size = Size::new(columns.len(), rows.len());
            let places = rows.flat_map(|y| columns.clone().map(move |x| (x, y)));
            let pixel = |(x, y): (usize, usize)| {
                let has_changed = is_new && xs.contains(&x) && ys.contains(&y);
                [x as u8 * 6, y as u8 * 6, if has_changed { 200 } else { 0 }, 0]
            };
            Picture::from_bgrx(&Vec::from_iter(places.flat_map(pixel)), size)
        };
        let mut picture = convert(0..width, 0..height, false);
        let part = convert(xs.clone(), ys.clone(), true);
        prop_assert!(picture.patch(&part, left, top) && !picture.patch(&part, left, top));
        let samples = |picture: Picture| picture.planes.map(|plane| plane.samples);
        prop_assert_eq!(samples(picture), samples(convert(0..width, 0..height, true)));
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_legal_samples(
        damage in proptest::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let paint = |x, y| [page(0)(x, y), 90, 200];
        let mut file = jpeg(Size::new(48, 32), SamplingFactor::R_4_2_0, paint);
        for (at, byte) in damage {
            *at.get_mut(&mut file) = byte;
        }
        if let Ok(picture) = read(&file) {
            let mut samples = picture.planes.iter().flat_map(|plane| &plane.samples);
            prop_assert!(samples.all(|sample| (16..=240).contains(sample)));
        }
    }
}
