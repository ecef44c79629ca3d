//! A recording's bytes, whole or by range, as a player seeks.

use std::ops::Range;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use deskside_protocol::recording::RecordingState;
use deskside_protocol::{Channel, ProblemCode, RecordingId};

use super::{find, objects};
use crate::app::AppState;
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Path};

/// The recording, as far as it has come: fragmented MP4 for a screen, asciicast for a terminal.
#[utoipa::path(
    get, path = "/api/v1/recordings/{id}/file",
    responses(
        (status = 200, content((String = "video/mp4"), (String = "application/x-asciicast"))),
        (status = 206, content((String = "video/mp4"), (String = "application/x-asciicast"))),
        (status = 416, description = "The range starts after the file's end"),
    )
)]
pub async fn read_recording_file(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RecordingId>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let reel = find(&app, &who, id).await?;
    let absent = |detail| Err(ApiError::new(ProblemCode::NotRecorded, detail));
    match (reel.state, reel.bytes) {
        (RecordingState::Expired, _) => {
            return absent(
                "This recording has expired. The computer's owner sets how long they last.",
            );
        }
        (RecordingState::Recording, 0) => return absent("Nothing is recorded yet. Try again."),
        (_, 0) => {
            return absent("Nothing of this session was recorded. Its `why` gives the cause.");
        }
        _ => {}
    }
    let size = reel.bytes;
    let asked = headers.get(header::RANGE).and_then(|value| range(value.to_str().ok()?, size));
    if asked.as_ref().is_some_and(Range::is_empty) {
        let whole = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
        return Ok((StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response());
    }
    let Range { start, end } = asked.clone().unwrap_or(0..size);
    let chunks = objects::read(&app.blobs, &reel, start..end).await.map_err(|error| {
        tracing::error!(recording = %id, %error, "cannot read a recording");
        let detail = "The recording cannot be read from storage. The server's log says why.";
        ApiError::new(ProblemCode::Unavailable, detail)
    })?;
    let media_type = match reel.channel {
        Channel::Screen => "video/mp4",
        Channel::Terminal => "application/x-asciicast",
    };
    let name = format!("{id}.{}", objects::extension(reel.channel));
    let about = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_LENGTH, (end - start).to_string()),
        (header::ACCEPT_RANGES, "bytes".to_owned()),
        (header::CONTENT_DISPOSITION, format!("inline; filename=\"{name}\"")),
    ];
    let status = if asked.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let part =
        asked.map(|_| [(header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1))]);
    Ok((status, about, part, Body::from_stream(chunks)).into_response())
}

/// `None` for anything but one range of bytes, which is then answered whole. An empty range cannot
/// be satisfied.
fn range(header: &str, size: u64) -> Option<Range<u64>> {
    let (first, last) = header.strip_prefix("bytes=")?.trim().split_once('-')?;
    if first.is_empty() {
        return Some(size.saturating_sub(last.parse().ok()?)..size);
    }
    let first: u64 = first.parse().ok()?;
    let last = if last.is_empty() { u64::MAX } else { last.parse().ok()? };
    (first <= last).then(|| first.min(size)..last.saturating_add(1).min(size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::range;

    #[test]
    fn one_range_is_read_and_any_other_is_ignored() {
        for (header, expected) in [
            ("bytes=0-", Some(0..10)),
            ("bytes=2-4", Some(2..5)),
            ("bytes=8-99", Some(8..10)),
            ("bytes=-3", Some(7..10)),
            ("bytes=-30", Some(0..10)),
            ("bytes=10-", Some(10..10)),
            ("bytes=4-2", None),
            ("bytes=0-1,4-5", None),
            ("lines=0-1", None),
        ] {
            assert_eq!(range(header, 10), expected, "{header}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_range_never_leaves_the_file(header in "bytes=[0-9]{0,20}-[0-9]{0,20}", size: u64) {
            if let Some(range) = range(&header, size) {
                prop_assert!(range.start <= range.end && range.end <= size);
            }
        }
    }
}
