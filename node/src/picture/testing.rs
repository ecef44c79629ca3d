//! The two ends of the picture for tests: a source of real JPEG files, and a real decoder.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use base64::Engine;
use jpeg_encoder::{ColorType, SamplingFactor};
use openh264::decoder::{Decoder, DecoderConfig};
use openh264::formats::YUVSource;

use super::source::{Captured, Pixels, Sink, Source, Want};

/// How long a test waits for what should come at once.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub type Rgb = [u8; 3];

/// As Chromium's screencast encodes it.
pub fn jpeg((width, height): (usize, usize), paint: impl Fn(usize, usize) -> Rgb) -> String {
    let rgb: Vec<_> = (0..width * height).flat_map(|at| paint(at % width, at / width)).collect();
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    encoder.encode(&rgb, width as u16, height as u16, ColorType::Rgb).unwrap();
    base64::engine::general_purpose::STANDARD.encode(file)
}

/// An endless page of small print, in grey.
pub fn print(x: usize, y: usize) -> u8 {
    let mut random = fastrand::Rng::with_seed((((x / 2) << 20) + y / 2) as u64);
    let ink = 20 + (x / 16 * 37 + y / 11 * 53) % 5 * 12;
    if y % 11 < 9 && random.usize(..100) < ink { random.u8(..100) } else { 245 }
}

/// Print, white, black and a ramp.
pub const PAPERS: [fn(usize, usize) -> u8; 4] = [print, |_, _| 255, |_, _| 0, |x, _| x as u8];

#[derive(Default)]
pub struct Screen {
    capture: Mutex<Option<(Want, Sink)>>,
    shown: Mutex<Option<String>>,
    pub restarts: AtomicU32,
}

impl Screen {
    pub fn show(&self, jpeg: String) {
        *self.shown.lock().unwrap() = Some(jpeg);
        self.deliver();
    }

    pub fn want(&self) -> Option<Want> {
        self.capture.lock().unwrap().as_ref().map(|(want, _)| *want)
    }

    fn deliver(&self) {
        let shown = self.shown.lock().unwrap();
        if let (Some((_, sink)), Some(jpeg)) = (&*self.capture.lock().unwrap(), &*shown) {
            sink(Captured { pixels: Pixels::Base64Jpeg(jpeg.clone()), at: Instant::now() });
        }
    }
}

impl Source for Screen {
    fn start(&self, want: Want, sink: Sink) {
        *self.capture.lock().unwrap() = Some((want, sink));
        self.deliver();
    }

    fn stop(&self) {
        *self.capture.lock().unwrap() = None;
    }

    fn restart(&self) {
        self.restarts.fetch_add(1, SeqCst);
        self.deliver();
    }

    fn is_responsive(&self) -> bool {
        true
    }
}

pub struct Player(Decoder);

impl Default for Player {
    fn default() -> Self {
        let api = openh264::OpenH264API::from_source();
        Self(Decoder::with_api_config(api, DecoderConfig::new()).unwrap())
    }
}

impl Player {
    pub fn show(&mut self, frame: &[u8]) -> Shown {
        let yuv = self.0.decode(frame).unwrap().expect("each frame shows at once");
        let (y, u, v) = yuv.strides();
        let planes = [(yuv.y().to_vec(), y), (yuv.u().to_vec(), u), (yuv.v().to_vec(), v)];
        Shown { size: yuv.dimensions(), planes }
    }
}

#[derive(PartialEq)]
pub struct Shown {
    pub size: (usize, usize),
    planes: [(Vec<u8>, usize); 3],
}

impl Shown {
    fn sample(&self, plane: usize, x: usize, y: usize) -> f64 {
        let (samples, stride) = &self.planes[plane];
        samples[y * stride + x].into()
    }

    fn grey(&self, x: usize, y: usize) -> f64 {
        (self.sample(0, x, y) - 16.0) * 255.0 / 219.0
    }

    /// Quantising errs by less than this allows, and a wrong range or matrix by more.
    pub fn has(&self, x: usize, y: usize, colour: Rgb) -> bool {
        self.error(x, y, colour) <= 12.0
    }

    /// How far from `colour` a player that applies BT.601 in limited range shows a pixel.
    pub fn error(&self, x: usize, y: usize, colour: Rgb) -> f64 {
        let [cb, cr] =
            [1, 2].map(|plane| (self.sample(plane, x / 2, y / 2) - 128.0) * 255.0 / 224.0);
        let rgb = [1.402 * cr, -0.344 * cb - 0.714 * cr, 1.772 * cb].map(|c| self.grey(x, y) + c);
        let errors =
            rgb.iter().zip(colour).map(|(shown, wanted)| (shown - f64::from(wanted)).abs());
        errors.fold(0.0, f64::max)
    }

    pub fn psnr(&self, truth: impl Fn(usize, usize) -> u8) -> f64 {
        let (width, height) = self.size;
        let error = |(x, y)| (self.grey(x, y) - f64::from(truth(x, y))).powi(2);
        let total: f64 = (0..width * height).map(|at| error((at % width, at / width))).sum();
        10.0 * (255.0 * 255.0 * (width * height) as f64 / total).log10()
    }
}
