//! The database and the bucket.

use deskside_signaling::Blobs;
use deskside_signaling::storage::{Database, StorageError};

use super::Check;
use crate::settings::Settings;

pub async fn database(settings: &Settings) -> Check {
    const NAME: &str = "database";
    let database = match crate::stores::database(settings) {
        Ok(database) => database,
        Err(why) => {
            return Check::fail(NAME, format!("{why}."), "See docs/storage.md and docs/backup.md.");
        }
    };
    match database.version().await {
        Ok(Database::NEWEST) => Check::ok(NAME, format!("{database} is up to date.")),
        Ok(older) => Check::ok(NAME, format!("{database} has schema version {older}."))
            .note("The next start upgrades it for good. Run `deskside backup` first."),
        Err(StorageError::Empty) => Check::ok(NAME, format!("{database} is new.")),
        Err(why) => Check::fail(
            NAME,
            format!("{database} cannot be used: {why}."),
            match database {
                Database::Sqlite(_) => "Check `--data`, or restore a backup into a new folder.",
                Database::Postgres(_) => "Check `database_url`, and that Postgres is running.",
            },
        ),
    }
}

pub async fn bucket(settings: &Settings) -> Option<Check> {
    const NAME: &str = "bucket";
    let bucket = settings.s3.bucket.as_ref()?;
    let tried = async { Blobs::open(".".as_ref(), &settings.s3)?.try_out().await };
    Some(match tried.await {
        Ok(()) => {
            Check::ok(NAME, format!("{bucket} can be written, read, listed and deleted from."))
        }
        Err(why) => Check::fail(
            NAME,
            format!("{bucket} cannot be used: {why}."),
            "Check the `s3_` settings, that the bucket exists, and what its key is allowed.",
        ),
    })
}
