//! Ids, names and times in rows. sqlx's `Any` driver knows only text and numbers.

use std::error::Error;
use std::str::FromStr;

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::Result;

pub(crate) fn rfc3339(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Binds an optional id.
pub(super) fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

pub(super) trait Columns {
    fn maybe<T>(&self, column: &str) -> Result<Option<T>>
    where
        T: FromStr<Err: Error + Send + Sync + 'static>;

    fn maybe_time(&self, column: &str) -> Result<Option<String>>;

    fn parse<T>(&self, column: &str) -> Result<T>
    where
        T: FromStr<Err: Error + Send + Sync + 'static>,
    {
        required(column, self.maybe(column)?)
    }

    fn time(&self, column: &str) -> Result<String> {
        required(column, self.maybe_time(column)?)
    }
}

impl Columns for AnyRow {
    fn maybe<T>(&self, column: &str) -> Result<Option<T>>
    where
        T: FromStr<Err: Error + Send + Sync + 'static>,
    {
        let text: Option<String> = self.try_get(column)?;
        Ok(text.map(|text| text.parse()).transpose().map_err(|error| undecodable(column, error))?)
    }

    fn maybe_time(&self, column: &str) -> Result<Option<String>> {
        let millis: Option<i64> = self.try_get(column)?;
        let time = millis.map(Timestamp::from_millisecond).transpose();
        Ok(time.map_err(|error| undecodable(column, error))?.map(rfc3339))
    }
}

fn required<T>(column: &str, value: Option<T>) -> Result<T> {
    Ok(value.ok_or_else(|| undecodable(column, sqlx::error::UnexpectedNullError))?)
}

fn undecodable(column: &str, error: impl Error + Send + Sync + 'static) -> sqlx::Error {
    sqlx::Error::ColumnDecode { index: column.into(), source: Box::new(error) }
}
