//! `deskside backup`, `restore` and `move-to-postgres`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Subcommand;
use deskside_signaling::backup::{self, Contents, Installation, Summary, UsedStore};
use deskside_signaling::storage::Database;
use deskside_signaling::{Blobs, DATABASE_FILE, KEY_FILE};
use tokio::io::AsyncRead;

use crate::data::DataFolder;
use crate::people::{DatabaseFlags, Report};
use crate::settings::Settings;
use crate::signals::StopSignals;
use crate::stores::{self, MOVED_FILE};

#[derive(Subcommand)]
pub enum Command {
    /// Write the database, recordings and frames to one file. The server may be running
    #[command(after_help = "See docs/backup.md.")]
    Backup {
        /// A new file, or - for standard output
        file: PathBuf,
        /// Leave out recordings and frames
        #[arg(long)]
        without_recordings: bool,
        /// Leave out vault.key and tokens.json
        #[arg(long)]
        without_secrets: bool,
        #[command(flatten)]
        flags: DatabaseFlags,
    },
    /// Fill a new data folder, or an empty Postgres database, from a backup
    #[command(after_help = "See docs/backup.md.")]
    Restore {
        /// The backup, or - for standard input
        file: PathBuf,
        /// Only check that the backup is whole
        #[arg(long)]
        check: bool,
        /// Go on with the recordings and frames that are already there, of a server that is gone
        #[arg(long, conflicts_with = "check")]
        adopt_recordings: bool,
        #[command(flatten)]
        flags: DatabaseFlags,
    },
    /// Move a stopped server from SQLite to `database_url`, and its recordings to any `s3_bucket`
    #[command(after_help = "See docs/storage.md.")]
    MoveToPostgres {
        #[command(flatten)]
        flags: DatabaseFlags,
    },
}

fn is_stream(file: &Path) -> bool {
    file.as_os_str() == "-"
}

/// The error lists what is wrong with the settings.
pub fn run(command: Command) -> Result<ExitCode, Vec<String>> {
    let (mut out, mut err) = (io::stdout(), io::stderr());
    match command {
        Command::Backup { file, without_recordings, without_secrets, flags } => {
            let contents = Contents { objects: !without_recordings, secrets: !without_secrets };
            let report: &mut dyn io::Write = if is_stream(&file) { &mut err } else { &mut out };
            flags.run(report, |settings| until_stopped(save(settings, &file, contents)))
        }
        Command::Restore { file, check: true, flags, .. } => {
            flags.run(&mut out, |_| until_stopped(check(&file)))
        }
        Command::Restore { file, adopt_recordings, flags, .. } => {
            let used = if adopt_recordings { UsedStore::Adopt } else { UsedStore::Refuse };
            flags.run(&mut out, |settings| until_stopped(restore(settings, &file, used)))
        }
        Command::MoveToPostgres { flags } => {
            flags.run(&mut out, |settings| until_stopped(move_to_postgres(settings)))
        }
    }
}

/// A signal drops the work, which removes its unfinished file.
fn until_stopped(work: impl Future<Output = Result<Report>>) -> Result<Report> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut signals = StopSignals::catch()?;
        tokio::select! {
            outcome = work => outcome,
            () = signals.next() => bail!("stopped before it had finished"),
        }
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome
}

fn report(lead: &str, summary: &Summary, notes: &[String]) -> Result<Report> {
    let Summary { taken_at, rows, recordings, frames, bytes, missing, .. } = summary;
    let megabytes = *bytes as f64 / 1e6;
    let mut lines = vec![
        lead.to_owned(),
        format!("  As of       {taken_at}\n  Rows        {rows}\n  Recordings  {recordings}"),
        format!("  Frames      {frames}\n  Files       {megabytes:.2} MB"),
    ];
    if *missing > 0 {
        lines.push(format!("  Missing     {missing}, which had expired or the store had lost"));
    }
    lines.extend_from_slice(notes);
    Ok((lines.join("\n"), serde_json::to_value(summary)?))
}

async fn save(settings: &Settings, file: &Path, contents: Contents) -> Result<Report> {
    let (from, shown) = (stores::existing(settings)?, file.display());
    let failed = |why: backup::Error| anyhow!("no backup of {} was made: {why}", from.database);
    let found_store = |summary: Summary| {
        let found_none = summary.missing > 0 && summary.recordings + summary.frames == 0;
        ensure!(
            !(found_none && settings.database_url.is_some() && settings.s3.bucket.is_none()),
            "no backup was made: none of the recordings and frames is in {}. Give the server's \
             `s3_` settings or its --data, or leave them out with --without-recordings",
            from.folder.display()
        );
        Ok(summary)
    };
    let summary = if is_stream(file) {
        ensure!(!io::stdout().is_terminal(), "a backup is not text: give a file, or a pipe");
        found_store(backup::save(&from, contents, tokio::io::stdout()).await.map_err(failed)?)?
    } else {
        ensure!(!file.exists(), "{shown} already exists: give the name of a new file");
        let unwritable = |why: io::Error| anyhow!("cannot write {shown}: {}", why.kind());
        let folder = file.parent().filter(|it| *it != Path::new("")).unwrap_or(".".as_ref());
        // Private to this user, and under its own name only once it is whole.
        let draft = tempfile::NamedTempFile::with_prefix_in(".deskside-backup-", folder);
        let draft = draft.map_err(unwritable)?;
        let to = tokio::fs::File::from_std(draft.reopen()?);
        let summary = found_store(backup::save(&from, contents, to).await.map_err(failed)?)?;
        draft.as_file().sync_all().map_err(unwritable)?;
        draft.persist_noclobber(file).map_err(|why| unwritable(why.error))?;
        summary
    };
    let mut notes = Vec::new();
    if !summary.secrets.is_empty() {
        let secrets = summary.secrets.join(" and ");
        notes.push(format!("It holds {secrets}: guard it as you do the data folder."));
    }
    if settings.vault_key.is_some() {
        notes.push("It does not hold the `vault_key` setting, which saved logins need.".into());
    } else if !summary.secrets.iter().any(|name| name == KEY_FILE) {
        notes.push("It does not hold the server's vault.key, which saved logins need.".into());
    }
    report(&format!("Backed up {}.", from.database), &summary, &notes)
}

async fn open(file: &Path) -> Result<Box<dyn AsyncRead + Unpin>> {
    if is_stream(file) {
        return Ok(Box::new(tokio::io::stdin()));
    }
    let opened = tokio::fs::File::open(file).await;
    Ok(Box::new(opened.map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?))
}

async fn check(file: &Path) -> Result<Report> {
    report("The backup is whole.", &backup::check(open(file).await?).await?, &[])
}

async fn restore(settings: &Settings, file: &Path, used: UsedStore) -> Result<Report> {
    let backup = open(file).await?;
    let data = stores::hold_folder(settings)?;
    let to = stores::installation(settings, stores::database(settings)?)?;
    let sqlite = data.path().join(DATABASE_FILE);
    let was_there = sqlite.exists();
    let summary = backup::restore(&to, used, backup).await.map_err(|why| {
        if !was_there {
            let _ = fs::remove_file(&sqlite);
        }
        anyhow!("nothing was restored: {why}")
    })?;
    let has_key = settings.vault_key.is_some() || data.path().join(KEY_FILE).exists();
    let notes = (!has_key).then(|| {
        "Saved logins need their key: put vault.key in the data folder, or set `vault_key`.".into()
    });
    report(&format!("Restored into {}, and read back.", to.database), &summary, notes.as_slice())
}

async fn move_to_postgres(settings: &Settings) -> Result<Report> {
    let url = settings.database_url.clone();
    let url = url.context("set `database_url` to the empty Postgres database to move into")?;
    let folder = settings.data_folder()?;
    let file = folder.join(DATABASE_FILE);
    let shown = file.display();
    let was_moved = !file.exists() && folder.join(MOVED_FILE).exists();
    ensure!(!was_moved, "{shown} has been moved already: start Deskside with these settings");
    ensure!(file.exists(), "there is no database at {shown}: give --data the server's folder");
    let _held = DataFolder::open(&folder)?;
    let to = stores::installation(settings, Database::Postgres(url))?;
    let (database, blobs) = (Database::Sqlite(file.clone()), Blobs::on_disk(&folder)?);
    let from = Installation { folder: folder.clone(), database, blobs };
    let has_bucket = settings.s3.bucket.is_some();
    let moving = async {
        // The server may have had its bucket before, for all of its recordings or the later ones.
        let had_bucket = has_bucket && to.blobs.is_in_use().await?;
        let objects = has_bucket && from.blobs.is_in_use().await?;
        Ok::<_, backup::Error>((backup::copy(&from, &to, objects).await?, had_bucket, objects))
    };
    let unmoved = |why| anyhow!("nothing was moved to {}: {why}", to.database);
    let (mut summary, had_bucket, objects) = moving.await.map_err(unmoved)?;

    // The log is there only if something still reads the database, and belongs with it.
    for suffix in ["-wal", ""] {
        let [old, new] = [DATABASE_FILE, MOVED_FILE].map(|it| folder.join(format!("{it}{suffix}")));
        if old.exists() {
            let stuck =
                |why| anyhow!("all was copied, but {shown} is in the way: {why}. Rename it");
            fs::rename(old, new).map_err(stuck)?;
        }
    }
    let spare = if objects { ", recordings/ and journal/" } else { "" };
    let rest = match (has_bucket, had_bucket) {
        (true, true) => {
            // That the folder lacks them is then no loss.
            summary.missing = 0;
            " The recordings and frames that were in the bucket stay there."
        }
        (true, false) => "",
        (false, _) => " Recordings and frames stay in the data folder.",
    };
    let lead = format!("Moved to {}, and read back.{rest}", to.database);
    let note = format!(
        "Start Deskside with these same settings. Once all is well, you can remove \
         {MOVED_FILE}{spare} from {}.",
        folder.display()
    );
    report(&lead, &summary, &[note])
}
