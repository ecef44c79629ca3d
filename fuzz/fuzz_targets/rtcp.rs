#![no_main]

include!("media.rs");

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use deskside_rtc_io::Burst;
use peer::send::{Labels, Route, Sender, Srtp};
use str0m::crypto::dtls::SrtpProfile;
use str0m::rtp::rtcp::Rtcp;

static METRICS: LazyLock<metrics::Metrics> =
    LazyLock::new(|| metrics::Metrics::register(&prometheus::Registry::new()).unwrap());

// str0m splits RTCP into fields, and the sender acts on them. Each step is a wait, the size of a
// frame to send, a length, and an RTCP packet of that length.
libfuzzer_sys::fuzz_target!(init: excuse_str0m(), |bytes: &[u8]| {
    let offer = include_str!("../seeds/offer/browser.sdp");
    let mut accepted = negotiate(peer::offer::Side::Viewer, offer).unwrap();
    let labels = Labels::take(&mut accepted.rtc, accepted.video).unwrap();
    let srtp = Srtp::new(SrtpProfile::AEAD_AES_128_GCM, &[7; 56], false).unwrap();
    let (mut rest, mut next, mut now) = (bytes, 65_500, Instant::now());
    let mut sender = Sender::new(labels, srtp, Route { source: ADDRESS, destination: ADDRESS }, now);
    while let [wait, packets, length, after @ ..] = rest {
        let (packet, after) = after.split_at(after.len().min((*length).into()));
        rest = after;
        now += Duration::from_millis(u64::from(*wait) * 8);
        let payloads = vec![Arc::from([1; 300]); usize::from(packets % 32) + 1];
        let (count, bytes) = (payloads.len() as u64, payloads.len() * 300);
        let frame = frame::Frame { payloads, bytes, timestamp: 0, is_keyframe: false, completed: now };
        sender.queue(&Arc::new(frame), next, 0, now);
        next += count;
        match std::panic::catch_unwind(|| Rtcp::try_from(packet)) {
            Ok(Ok(Rtcp::Nack(nack))) => sender.handle_nack(&nack, &METRICS, now),
            Ok(Ok(Rtcp::ReceiverReport(received))) => {
                received.reports.iter().for_each(|report| sender.handle_report(report, now));
            }
            _ => {}
        }
        let mut burst = Burst::default();
        sender.flush(now, &mut burst);
        if *wait > 100 {
            sender.tick(&METRICS, now, &mut burst);
        }
    }
});
