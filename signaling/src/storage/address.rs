//! A Postgres database's address, which prints without its password.

use std::fmt;

use url::Url;

#[derive(Clone)]
pub struct DatabaseUrl(Url);

impl DatabaseUrl {
    pub fn parse(text: &str) -> Option<Self> {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))
            .map(Self)
    }

    pub fn with_password(&self) -> &str {
        self.0.as_str()
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The query can hold a password too.
        write!(f, "postgres://{}", &self.0[url::Position::BeforeHost..url::Position::AfterPath])
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_without_its_password() {
        let url = DatabaseUrl::parse("postgresql://me:one@db:5433/desk?password=two").unwrap();
        assert_eq!(format!("{url} {url:?}"), "postgres://db:5433/desk postgres://db:5433/desk");
        assert!(DatabaseUrl::parse("mysql://db/desk").is_none());
    }
}
