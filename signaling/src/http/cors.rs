//! Which other sites' pages may call WHIP and WHEP, and the headers that tell their browsers so.

use axum::http::{HeaderMap, HeaderValue, header};

use crate::ingest::resource::FRAGMENT;

const ENDPOINTS: [&str; 2] = ["/api/v1/agents/{id}/whep", "/api/v1/external-screens/{id}/whip"];
const RESOURCES: [&str; 2] =
    ["/api/v1/sessions/{id}/viewers/{viewer}", "/api/v1/external-screens/{id}/whip/{publisher}"];
const ANY: &str = "*";

/// A request to a route that other origins may call.
pub struct Cors {
    is_endpoint: bool,
    /// What to say in `Access-Control-Allow-Origin`, if the request's origin is listed.
    allowed: Option<HeaderValue>,
}

impl Cors {
    pub fn of(route: &str, request: &HeaderMap, listed: &[String]) -> Option<Self> {
        let is_endpoint = ENDPOINTS.contains(&route);
        if !is_endpoint && !RESOURCES.contains(&route) {
            return None;
        }
        let allowed = if listed.iter().any(|origin| origin == ANY) {
            Some(HeaderValue::from_static(ANY))
        } else {
            let is_listed = |given: &&HeaderValue| listed.iter().any(|origin| *given == origin);
            request.get(header::ORIGIN).filter(is_listed).cloned()
        };
        Some(Self { is_endpoint, allowed })
    }

    pub fn is_listed(&self) -> bool {
        self.allowed.is_some()
    }

    /// Credentials are never allowed, so a browser lets no other site use the cookie.
    pub fn answer(self, response: &mut HeaderMap) {
        let (methods, accepts) = if self.is_endpoint {
            ("POST, OPTIONS", ("accept-post", "application/sdp"))
        } else {
            ("PATCH, DELETE, OPTIONS", ("accept-patch", FRAGMENT))
        };
        let mut headers = vec![accepts, ("vary", "Origin")];
        if let Some(origin) = self.allowed {
            response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.extend([
                ("access-control-allow-methods", methods),
                ("access-control-allow-headers", "Authorization, Content-Type, If-Match"),
                ("access-control-expose-headers", "Location, ETag, Link, Retry-After"),
            ]);
        }
        for (name, value) in headers {
            response.insert(name, HeaderValue::from_static(value));
        }
    }
}
