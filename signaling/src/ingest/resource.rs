//! What WHIP and WHEP share: the answer to an offer, and the `PATCH` of its address (RFC 9725).

use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use deskside_protocol::ProblemCode;
use uuid::Uuid;

use super::fragment::{self, IceCredentials, value};
use crate::http::{ApiError, ApiResult, read_body};

pub const FRAGMENT: &str = "application/trickle-ice-sdpfrag";

/// `location` is relative, so that it is right by whichever address the peer came.
pub fn created(location: &str, tag: &str, answer: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/sdp"),
        (header::LOCATION, location),
        (header::ETAG, tag),
    ];
    (StatusCode::CREATED, headers, answer).into_response()
}

pub struct Patch {
    if_match: Option<String>,
    credentials: Option<IceCredentials>,
}

impl<S: Sync> FromRequest<S> for Patch {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let if_match = request.headers().get(header::IF_MATCH);
        let if_match = if_match.map(|tags| String::from_utf8_lossy(tags.as_bytes()).into_owned());
        let credentials = fragment::parse(&read_body(request, FRAGMENT).await?).map_err(invalid)?;
        Ok(Self { if_match, credentials })
    }
}

fn invalid(cause: &str) -> ApiError {
    ApiError::bad_request(format!("The fragment is not valid: {cause}."))
}

pub enum Patched {
    Trickled,
    Restarted { tag: String, fragment: String },
}

impl IntoResponse for Patched {
    fn into_response(self) -> Response {
        match self {
            Self::Trickled => StatusCode::NO_CONTENT.into_response(),
            Self::Restarted { tag, fragment } => {
                ([(header::CONTENT_TYPE, FRAGMENT), (header::ETAG, &tag)], fragment).into_response()
            }
        }
    }
}

/// A connection's current ICE session.
pub struct IceSession {
    /// A strong entity tag, in its quotes.
    pub tag: String,
    remote: Option<IceCredentials>,
    /// The lines that name the section which carries the transport.
    section: String,
}

impl IceSession {
    pub fn new(offer: &str, answer: &str) -> Self {
        let bundle = value(answer, "a=group:BUNDLE ").unwrap_or_default();
        let mid = bundle.split(' ').next();
        let mut sections = answer.split("\nm=").skip(1);
        let section = sections.find(|section| value(section, "a=mid:") == mid);
        let media = section.and_then(|section| section.lines().next()).unwrap_or_default();
        let mid = mid.unwrap_or_default();
        let section = format!("a=group:BUNDLE {bundle}\r\nm={media}\r\na=mid:{mid}\r\n");
        Self { tag: new_tag(), remote: IceCredentials::first_in(offer), section }
    }

    /// The peer's new credentials, if the patch asks for a restart.
    pub fn restart_in(&self, patch: Patch) -> ApiResult<Option<IceCredentials>> {
        let if_match = patch.if_match.ok_or_else(|| {
            let detail = "Send If-Match: the last ETag to add candidates, or * to restart ICE.";
            ApiError::new(ProblemCode::PreconditionRequired, detail)
        })?;
        let is_any = if_match.trim_matches('"') == "*";
        // A proxy that compresses the answer weakens its tag.
        let mut tags = if_match.split(',').map(|tag| tag.trim().trim_start_matches("W/"));
        if !is_any && !tags.any(|tag| tag == self.tag) {
            let detail = "If-Match names another ICE session. Send the last ETag.";
            return Err(ApiError::new(ProblemCode::PreconditionFailed, detail));
        }
        match patch.credentials.filter(|given| Some(given) != self.remote.as_ref()) {
            None => Ok(None),
            Some(new) if is_any => new.check().map(|()| Some(new)).map_err(invalid),
            Some(_) => Err(invalid("it has new credentials, and a restart needs If-Match: *")),
        }
    }

    /// Each of `candidates` is a whole attribute, from `candidate:` on.
    pub fn restarted(
        &mut self,
        remote: IceCredentials,
        IceCredentials { ufrag, password }: IceCredentials,
        candidates: &[String],
    ) -> Patched {
        (self.tag, self.remote) = (new_tag(), Some(remote));
        let candidates: String = candidates.iter().flat_map(|line| ["a=", line, "\r\n"]).collect();
        let fragment = format!(
            "a=ice-lite\r\n{}a=ice-ufrag:{ufrag}\r\na=ice-pwd:{password}\r\n\
             {candidates}a=end-of-candidates\r\n",
            self.section
        );
        Patched::Restarted { tag: self.tag.clone(), fragment }
    }
}

fn new_tag() -> String {
    format!("\"{}\"", Uuid::new_v4().simple())
}
