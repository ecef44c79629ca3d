//! Every failure, as an RFC 9457 problem document.

use std::fmt::Display;
use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use deskside_media::OfferError;
use deskside_protocol::api::{Problem, Session};
use deskside_protocol::limits::RETRY_AFTER_SECONDS;
use deskside_protocol::{CloseReason, Policy, ProblemCode};

use crate::storage::StorageError;

pub type ApiResult<T> = Result<T, ApiError>;

const RETRY_UNAVAILABLE_SECONDS: u64 = 5;

#[derive(Debug)]
pub struct ApiError {
    pub problem: Box<Problem>,
    retry_after_seconds: Option<u64>,
}

impl ApiError {
    /// `detail` names the cause and the way out.
    pub fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        let status = status(code);
        let problem = Problem {
            code,
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            detail: detail.into(),
            sessions: None,
            reason: None,
            policy: None,
        };
        Self { problem: Box::new(problem), retry_after_seconds: usual_wait(code) }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(ProblemCode::BadRequest, detail)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(ProblemCode::NotFound, format!("There is no such {what}. Check the address."))
    }

    pub fn stopping() -> Self {
        Self::new(ProblemCode::Unavailable, "The server is stopping. Try again when it is back.")
    }

    /// `lost` says what could not be done.
    fn database_away(lost: &str) -> Self {
        let detail = format!("{lost}: the database does not answer. Try again when it is back.");
        Self::new(ProblemCode::Unavailable, detail)
    }

    /// For what must not happen without its audit row.
    pub fn unaudited(lost: &str, cause: &StorageError) -> Self {
        if cause.is_away() {
            return Self::database_away(lost);
        }
        let detail = format!(
            "{lost}, because the audit trail cannot be written. The server's log says why."
        );
        Self::new(ProblemCode::Unavailable, detail)
    }

    pub fn internal(error: impl Display) -> Self {
        tracing::error!(%error, "a request failed");
        Self::new(ProblemCode::Internal, "The server failed. Its log says why.")
    }

    pub fn too_often(what: &str, retry_after: Duration) -> Self {
        let seconds = retry_after.as_secs_f64().ceil() as u64;
        let detail = format!("Too many {what} in the last minute. Try again in {seconds} s.");
        Self { retry_after_seconds: Some(seconds), ..Self::new(ProblemCode::RateLimited, detail) }
    }

    pub fn retry_in(self, seconds: u64) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }

    pub fn session_ended(reason: Option<CloseReason>) -> Self {
        let mut error =
            Self::new(ProblemCode::SessionEnded, "This session has ended. Open a new one.");
        error.problem.reason = reason;
        error
    }

    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.problem.policy = Some(policy);
        self
    }

    pub fn with_sessions(mut self, sessions: Vec<Session>) -> Self {
        self.problem.sessions = Some(sessions);
        self
    }
}

/// For refusals that end when someone else makes room, or a fault passes.
fn usual_wait(code: ProblemCode) -> Option<u64> {
    use ProblemCode::*;
    match code {
        BrowserLimit | NodeSessionLimit | OrgSessionLimit | ViewerLimit | ClientLimit => {
            Some(RETRY_AFTER_SECONDS.into())
        }
        Unavailable => Some(RETRY_UNAVAILABLE_SECONDS),
        _ => None,
    }
}

fn status(code: ProblemCode) -> StatusCode {
    use ProblemCode::*;
    match code {
        BadRequest | BadOffer => StatusCode::BAD_REQUEST,
        Unauthenticated => StatusCode::UNAUTHORIZED,
        WrongPassword => StatusCode::FORBIDDEN,
        LastOwner | EmailTaken => StatusCode::CONFLICT,
        CodeWithdrawn => StatusCode::GONE,
        Forbidden | CrossSite | ControlPolicy => StatusCode::FORBIDDEN,
        NotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        NodeSessionLimit | OrgSessionLimit | ViewerLimit | ClientLimit | RunFinished
        | NodeOffline | NoBrowser | NoTerminal | ControlHeld | NotInControl | AlreadyExtended => {
            StatusCode::CONFLICT
        }
        AgentPaused | AgentArchived | FileConflict | ContainerConflict => StatusCode::CONFLICT,
        RunLive => StatusCode::CONFLICT,
        SessionEnded => StatusCode::GONE,
        FleetStopped | NodePaused | NodeDisabled | NodeDraining | NotAttended | ClusterNode
        | NoDisplay | ScreenUnavailable => StatusCode::CONFLICT,
        CodeUnknown => StatusCode::NOT_FOUND,
        CodeUsed | CodeExpired => StatusCode::GONE,
        PreconditionFailed => StatusCode::PRECONDITION_FAILED,
        PreconditionRequired => StatusCode::PRECONDITION_REQUIRED,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        NoH264 => StatusCode::UNPROCESSABLE_ENTITY,
        RateLimited | BrowserLimit => StatusCode::TOO_MANY_REQUESTS,
        Internal => StatusCode::INTERNAL_SERVER_ERROR,
        DemonstrationState | AlreadyDecided | NoSteps => StatusCode::CONFLICT,
        NotRecorded => StatusCode::NOT_FOUND,
        Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let code = self.problem.code;
        let media_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (status(code), media_type, axum::Json(self.problem)).into_response();
        let headers = response.headers_mut();
        if let Some(seconds) = self.retry_after_seconds {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        if code == ProblemCode::Unauthenticated {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // For the metrics.
        response.extensions_mut().insert(code);
        response
    }
}

impl From<StorageError> for ApiError {
    fn from(error: StorageError) -> Self {
        if error.is_bad_text() {
            return Self::bad_request("Text cannot hold the NUL character. Take it out.");
        }
        if matches!(error, StorageError::Moved) {
            let detail = "This computer is moving to another replica. Try again in a moment.";
            return Self::new(ProblemCode::Unavailable, detail);
        }
        if error.is_away() {
            tracing::debug!(%error, "refused a request");
            return Self::database_away("That cannot be done now");
        }
        tracing::error!(%error, "the database failed");
        if error.is_full() {
            let detail = "The database's disk is full. Have the server's operator free some space.";
            return Self::new(ProblemCode::Unavailable, detail);
        }
        Self::new(ProblemCode::Unavailable, "The database failed. The server's log says why.")
    }
}

impl From<OfferError> for ApiError {
    fn from(error: OfferError) -> Self {
        let code = match error {
            OfferError::NoH264 | OfferError::Unplayable(_) => ProblemCode::NoH264,
            OfferError::TooManyViewers(_) => ProblemCode::ViewerLimit,
            OfferError::TooManyHandshakes(_) | OfferError::NoCandidate | OfferError::Stopped => {
                ProblemCode::Unavailable
            }
            _ => ProblemCode::BadOffer,
        };
        Self::new(code, format!("No video: {error}."))
    }
}
