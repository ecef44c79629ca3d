//! Which database and which object store the settings name.

use anyhow::{Result, anyhow, bail};
use deskside_signaling::backup::Installation;
use deskside_signaling::storage::Database;
use deskside_signaling::{Blobs, DATABASE_FILE};

use crate::data::{self, DataFolder};
use crate::settings::Settings;

/// What the SQLite database is called once it has been moved to Postgres.
pub const MOVED_FILE: &str = "deskside.db.moved";

/// Refuses settings that would start a second, empty installation beside the folder's own.
pub fn database(settings: &Settings) -> Result<Database> {
    let folder = settings.data_folder()?;
    data::check_format(&folder)?;
    let (file, shown) = (folder.join(DATABASE_FILE), folder.display());
    match &settings.database_url {
        Some(_) if file.exists() => bail!(
            "`database_url` is set, but {shown} holds a SQLite database. Run `deskside \
             move-to-postgres` to take it along, or choose another folder with --data"
        ),
        Some(url) => Ok(Database::Postgres(url.clone())),
        None if !file.exists() && folder.join(MOVED_FILE).exists() => bail!(
            "the database in {shown} was moved to Postgres. Set `database_url`, or rename \
             {MOVED_FILE} to {DATABASE_FILE} to go back to the day of the move"
        ),
        None => Ok(Database::Sqlite(file)),
    }
}

/// Takes the data folder for a server.
pub fn hold_folder(settings: &Settings) -> Result<DataFolder> {
    database(settings)?;
    Ok(DataFolder::open(&settings.data_folder()?)?)
}

pub fn existing_database(settings: &Settings) -> Result<Database> {
    match database(settings)? {
        Database::Sqlite(file) if file.try_exists().is_ok_and(|exists| !exists) => bail!(
            "there is no database at {}: give --data the folder that the server uses, or set \
             `database_url` as it does",
            file.display()
        ),
        database => Ok(database),
    }
}

pub fn existing(settings: &Settings) -> Result<Installation> {
    installation(settings, existing_database(settings)?)
}

pub fn installation(settings: &Settings, database: Database) -> Result<Installation> {
    let folder = settings.data_folder()?;
    let blobs = Blobs::open(&folder, &settings.s3).map_err(|why| {
        let place = settings.s3.bucket.clone().unwrap_or_else(|| folder.display().to_string());
        anyhow!(
            "cannot open {place}, the store for recordings: {why}. Check --data and `s3_bucket`"
        )
    })?;
    Ok(Installation { folder, database, blobs })
}
