//! The filters in an address. A blank one counts as absent, as a form sends it.

use std::str::FromStr;

use deskside_protocol::AuditKind;
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::http::{ApiError, ApiResult};
use crate::storage::AuditFilter;

const FILTERS: [&str; 7] = ["kind", "person", "agent", "node", "session", "from", "to"];

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FilterQuery {
    /// One kind, or several with commas between them.
    kind: Option<String>,
    /// A person's id.
    person: Option<String>,
    /// An agent's id.
    agent: Option<String>,
    /// A node's id.
    node: Option<String>,
    /// A session's id.
    session: Option<String>,
    /// Rows at or after this RFC 3339 time, or from the start of this day in UTC.
    from: Option<String>,
    /// Rows before this RFC 3339 time, or to the end of this day in UTC.
    to: Option<String>,
}

impl FilterQuery {
    /// Keeps those of the `readable` rows that meet these filters.
    pub fn narrow(self, readable: AuditFilter) -> ApiResult<AuditFilter> {
        let from = time("from", &self.from, SignedDuration::ZERO)?;
        let to = time("to", &self.to, SignedDuration::from_hours(24))?;
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(ApiError::bad_request("`from` is later than `to`. Swap them."));
        }
        Ok(AuditFilter {
            kinds: kinds(&self.kind)?,
            person: id("person", &self.person)?,
            agent: id("agent", &self.agent)?,
            node: id("node", &self.node)?,
            session: id("session", &self.session)?,
            from,
            to,
            ..readable
        })
    }
}

/// Every parameter in an address.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// A mistyped filter, if it were ignored, would pass off the whole trail as the rows asked for.
    pub fn allow_filters_and(&self, others: &[&str]) -> ApiResult<()> {
        let known = [FILTERS.as_slice(), others].concat();
        if self.0.iter().all(|(name, _)| known.contains(&name.as_str())) {
            return Ok(());
        }
        let known = known.join(", ");
        Err(ApiError::bad_request(format!("A parameter is unknown. This route takes: {known}.")))
    }
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

fn kinds(value: &Option<String>) -> ApiResult<Vec<AuditKind>> {
    let names = given(value).into_iter().flat_map(|list| list.split(','));
    let named: Result<Vec<AuditKind>, _> = names.map(|name| name.trim().parse()).collect();
    let named =
        named.map_err(|error| ApiError::bad_request(format!("`kind` is unknown: {error}.")))?;
    // Each once, which bounds the statement.
    Ok(AuditKind::ALL.into_iter().filter(|kind| named.contains(kind)).collect())
}

fn id<T: FromStr>(name: &str, value: &Option<String>) -> ApiResult<Option<T>> {
    given(value).map(str::parse).transpose().map_err(|_| {
        ApiError::bad_request(format!("`{name}` is not an id. Give the {name}'s UUID."))
    })
}

/// A bare date stands for the moment `into_day` after its midnight.
fn time(
    name: &str,
    value: &Option<String>,
    into_day: SignedDuration,
) -> ApiResult<Option<Timestamp>> {
    let parse = |text: &str| {
        if text.len() == "2026-01-31".len() {
            Offset::UTC.to_timestamp(text.parse::<Date>()?.into())?.checked_add(into_day)
        } else {
            // The `+` of an offset arrives as a space unless it was escaped.
            text.parse().or_else(|_| text.replace(' ', "+").parse::<Timestamp>())
        }
    };
    given(value).map(parse).transpose().map_err(|_| {
        ApiError::bad_request(format!(
            "`{name}` is not a time. Write a day as 2026-01-31, or a time with its offset, \
             as 2026-01-31T09:30:00Z."
        ))
    })
}
