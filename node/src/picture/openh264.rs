//! OpenH264's C interface, and the only `unsafe` code of the picture.
//!
//! The safe `openh264` crate cannot set the quantiser of each frame, which sharpening, the bitrate
//! ceiling and the cap on a frame's size all need.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{ptr, slice};

use deskside_pixels::{Picture, Size};
use openh264_sys2::{self as sys, API, DynamicAPI};

use super::Failure;

/// The OpenH264 that is built in, or Cisco's own binary.
#[derive(Clone)]
pub struct Library(Arc<DynamicAPI>);

impl Library {
    pub fn built_in() -> Self {
        Self(Arc::new(DynamicAPI::from_source()))
    }

    /// Loads only a file whose hash is that of a Cisco release with the interface used here.
    pub fn load(path: &Path) -> Result<Self, String> {
        match DynamicAPI::from_blob_path(path) {
            Ok(api) => Ok(Self(Arc::new(api))),
            Err(sys::Error::InvalidHash(_)) => {
                Err("it is not a release that Deskside knows".into())
            }
            Err(error) => Err(error.to_string()),
        }
    }
}

/// The best vector instructions that the built-in encoder has code for and this processor runs.
pub fn simd() -> Option<&'static str> {
    unsafe extern "C" {
        fn WelsCPUFeatureDetect(cores: *mut i32) -> u32;
    }
    // The bits of OpenH264's `cpu_core.h`.
    let names: &[(u32, &str)] = match cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        true => &[(0x4_0000, "AVX2"), (0x400, "SSE4.2"), (0x200, "SSSE3"), (0x8, "SSE2")],
        false => &[(0x4, "NEON")],
    };
    let mut cores = 0;
    // SAFETY: the call only asks the processor, and writes the count.
    let features = unsafe { WelsCPUFeatureDetect(&raw mut cores) };
    names.iter().find(|(bit, _)| features & bit != 0).map(|(_, name)| *name)
}

/// One access unit in Annex B form. A keyframe starts with its parameter sets.
pub struct Encoded {
    pub data: Vec<u8>,
    pub keyframe: bool,
}

/// A screen-content encoder for pictures of one size.
pub struct Encoder {
    library: Library,
    /// Valid from `new` until `drop`.
    handle: *mut sys::ISVCEncoder,
    params: sys::SEncParamExt,
    size: Size,
}

/// Calls a method of the C++ object, and turns its status into a result.
macro_rules! call {
    ($encoder:ident.$method:ident($($argument:expr),*)) => {
        match (**$encoder.handle).$method.map(|method| method($encoder.handle, $($argument),*)) {
            Some(0) => Ok(()),
            status => Err(Failure::Encoder(stringify!($method), status.unwrap_or(-1))),
        }
    };
}

impl Encoder {
    pub fn new(library: &Library, size: Size, fps: u32) -> Result<Self, Failure> {
        let mut handle = ptr::null_mut();
        // SAFETY: the call only writes the handle.
        let status = unsafe { library.0.WelsCreateSVCEncoder(&raw mut handle) };
        if status != 0 || handle.is_null() {
            return Err(Failure::Encoder("WelsCreateSVCEncoder", status));
        }
        let mut this = Self { library: library.clone(), handle, params: Default::default(), size };
        let mut quiet = sys::WELS_LOG_QUIET as c_int;
        // SAFETY: the handle is live, and each pointer is to the type that its call expects.
        unsafe {
            call!(this.SetOption(sys::ENCODER_OPTION_TRACE_LEVEL, (&raw mut quiet).cast()))?;
            call!(this.GetDefaultParams(&raw mut this.params))?;
            configure(&mut this.params, size, fps);
            call!(this.InitializeExt(&raw const this.params))?;
        }
        Ok(this)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// The first frame is a keyframe whatever is asked, and so is one that changes nearly all of
    /// the picture.
    pub fn encode(
        &mut self,
        picture: &Picture,
        qp: u8,
        keyframe: bool,
        time: Duration,
    ) -> Result<Encoded, Failure> {
        let [y, u, v] = &picture.planes;
        let chroma = self.size.chroma();
        assert_eq!([y.room(), u.room(), v.room()], [self.size, chroma, chroma]);
        let source = sys::SSourcePicture {
            iColorFormat: sys::videoFormatI420 as _,
            iStride: [y.stride as _, u.stride as _, v.stride as _, 0],
            pData: [y.samples.as_ptr(), u.samples.as_ptr(), v.samples.as_ptr(), ptr::null()]
                .map(<*const u8>::cast_mut),
            iPicWidth: self.size.width as _,
            iPicHeight: self.size.height as _,
            uiTimeStamp: time.as_millis() as _,
            ..Default::default()
        };
        let mut output = sys::SFrameBSInfo::default();
        // SAFETY: the handle is live. The planes are as large as the encoder takes them to be, as
        // asserted above, and it only reads them.
        unsafe {
            if self.params.sSpatialLayers[0].iDLayerQp != c_int::from(qp) {
                self.params.sSpatialLayers[0].iDLayerQp = qp.into();
                let params: *mut c_void = (&raw mut self.params).cast();
                call!(self.SetOption(sys::ENCODER_OPTION_SVC_ENCODE_PARAM_EXT, params))?;
            }
            if keyframe {
                call!(self.ForceIntraFrame(true))?;
            }
            call!(self.EncodeFrame(&raw const source, &raw mut output))?;
        }
        let mut data = Vec::new();
        for layer in output.sLayerInfo.iter().take(output.iLayerNum as usize) {
            if layer.iNalCount > 0 {
                // SAFETY: a layer's units lie end to end in the encoder's buffer until its next call.
                data.extend_from_slice(unsafe {
                    let units = slice::from_raw_parts(layer.pNalLengthInByte, layer.iNalCount as _);
                    slice::from_raw_parts(layer.pBsBuf, units.iter().sum::<c_int>() as usize)
                });
            }
        }
        Ok(Encoded { data, keyframe: output.eFrameType == sys::videoFrameTypeIDR })
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: the handle is live and not used again. Its destructor uninitialises it.
        unsafe { self.library.0.WelsDestroySVCEncoder(self.handle) }
    }
}

fn configure(params: &mut sys::SEncParamExt, size: Size, fps: u32) {
    params.iUsageType = sys::SCREEN_CONTENT_REAL_TIME;
    params.iPicWidth = size.width as _;
    params.iPicHeight = size.height as _;
    params.fMaxFrameRate = fps as f32;
    // The schedule picks each frame's quantiser, and when keyframes are due.
    params.iRCMode = sys::RC_OFF_MODE;
    params.bEnableFrameSkip = false;
    params.uiIntraPeriod = 0;
    params.iSpatialLayerNum = 1;
    params.iTemporalLayerNum = 1;
    params.iMultipleThreadIdc = 1;
    // The highest would turn off the shortcut for blocks that are unchanged or only scrolled.
    params.iComplexityMode = sys::MEDIUM_COMPLEXITY;
    params.eSpsPpsIdStrategy = sys::CONSTANT_ID;
    params.bEnableAdaptiveQuant = false;
    params.bEnableBackgroundDetection = false;

    let layer = &mut params.sSpatialLayers[0];
    layer.iVideoWidth = size.width as _;
    layer.iVideoHeight = size.height as _;
    layer.fFrameRate = fps as f32;
    layer.uiProfileIdc = sys::PRO_BASELINE;
    layer.sSliceArgument.uiSliceMode = sys::SM_SINGLE_SLICE;
    // A page is sRGB, and JPEG's matrix is BT.601's, which players also assume when not told.
    layer.bVideoSignalTypePresent = true;
    layer.bColorDescriptionPresent = true;
    layer.bFullRange = false;
    layer.uiColorPrimaries = sys::CP_BT709 as _;
    layer.uiTransferCharacteristics = sys::TRC_IEC61966_2_1 as _;
    layer.uiColorMatrix = sys::CM_SMPTE170M as _;
}
