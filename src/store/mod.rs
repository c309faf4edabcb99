//! SQLite. A row is a record, an effect or an entry as JSON; `user_version` says which form of them.

use std::path::{Path, PathBuf};

use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};
use rusqlite::{Connection, ErrorCode, params};
use serde::{Serialize, de::DeserializeOwned};

use crate::model::*;

/// One step for each format. Steps are only ever added, and each brings the stored JSON along.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE projects (key TEXT PRIMARY KEY, root TEXT NOT NULL UNIQUE, json TEXT NOT NULL) STRICT;
    CREATE TABLE records (project TEXT NOT NULL, id TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (project, id)) STRICT;
    CREATE TABLE effects (project TEXT NOT NULL, id INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (project, id)) STRICT;
    CREATE TABLE entries (project TEXT NOT NULL, id INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (project, id)) STRICT;
    CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, project TEXT NOT NULL, entry INTEGER NOT NULL) STRICT;
"];

pub struct Store(Connection);

pub struct StoredProject {
    pub key: String,
    pub root: PathBuf,
    pub stored: Stored,
}

/// One step of one project. A row with no value is deleted.
pub struct Update<'a> {
    pub key: &'a str,
    pub root: &'a Path,
    pub state: &'a ProjectState,
    pub records: Vec<(&'a TicketId, Option<&'a Record>)>,
    pub effects: Vec<(EffectId, Option<&'a Effect>)>,
    pub entries: &'a [Entry],
    /// Each gets the entries that it carries into the outbox.
    pub channels: &'a [Channel],
}

fn unreadable(path: &Path, error: color_eyre::Report) -> color_eyre::Report {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    let is_damaged =
        matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) || error.is::<serde_json::Error>();
    let advice = ". It is left as it is. Put back a copy, or move it away: tickets and work are in your repositories, and `swarmdeck done` marks what had landed";
    eyre!("cannot open {}: {error}{}", path.display(), if is_damaged { advice } else { "" })
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Self::migrate(path).map_err(|error| unreadable(path, error))
    }

    fn migrate(path: &Path) -> Result<Self> {
        let mut db = Connection::open(path)?;
        let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(
            version as usize <= MIGRATIONS.len(),
            "a newer swarmdeck wrote it, in format {version}. Upgrade swarmdeck"
        );
        // An effect runs only once it is on disk. If a power cut could undo that, its number would be given out again.
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
        for (migration, reached) in MIGRATIONS.iter().zip(1..).skip(version as usize) {
            let step = db.transaction()?;
            step.execute_batch(migration)?;
            step.pragma_update(None, "user_version", reached)?;
            step.commit()?;
        }
        Ok(Self(db))
    }

    pub fn projects(&self) -> Result<Vec<StoredProject>> {
        self.read_projects().map_err(|error| unreadable(self.0.path().unwrap_or_default().as_ref(), error))
    }

    fn read_projects(&self) -> Result<Vec<StoredProject>> {
        let mut query = self.0.prepare("SELECT key, root, json FROM projects ORDER BY root")?;
        let rows = query
            .query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?, row.get::<_, String>(2)?)))?;
        let project = |row: rusqlite::Result<(String, String, String)>| {
            let (key, root, json) = row?;
            let records = self.rows("SELECT json FROM records WHERE project = ?", [&key])?;
            let pending: Vec<(EffectId, Effect)> =
                self.rows("SELECT json_array(id, json(json)) FROM effects WHERE project = ?", [&key])?;
            let stored =
                Stored { state: serde_json::from_str(&json)?, records, pending: pending.into_iter().collect() };
            Ok(StoredProject { key, root: root.into(), stored })
        };
        rows.map(project).collect()
    }

    pub fn entries(&self, key: &str, after: u64, limit: u32) -> Result<Vec<Entry>> {
        self.rows(
            "SELECT json FROM entries WHERE project = ? AND id > ? ORDER BY id LIMIT ?",
            params![key, after as i64, limit],
        )
    }

    /// The newest that are about one ticket, oldest first.
    pub fn entries_of(&self, key: &str, ticket: &TicketId, limit: u32) -> Result<Vec<Entry>> {
        let sql = "SELECT json FROM (SELECT id, json FROM entries WHERE project = ? AND json ->> 'ticket' = ? ORDER BY id DESC LIMIT ?) ORDER BY id";
        self.rows(sql, params![key, ticket.as_str(), limit])
    }

    /// The oldest in a channel's outbox, with its id there and its project's key.
    pub fn next_alert(&self, channel: Channel) -> Result<Option<(i64, String, Entry)>> {
        let sql = "SELECT json_array(outbox.id, outbox.project, json(json)) FROM outbox
        JOIN entries ON entries.project = outbox.project AND entries.id = entry WHERE channel = ? ORDER BY outbox.id LIMIT 1";
        Ok(self.rows(sql, [channel.to_string()])?.pop())
    }

    pub fn delivered(&self, alert: i64) -> Result<()> {
        Ok(self.0.execute("DELETE FROM outbox WHERE id = ?", [alert]).map(drop)?)
    }

    fn rows<T: DeserializeOwned>(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(sql)?;
        query
            .query_map(parameters, |row| row.get::<_, String>(0))?
            .map(|json| Ok(serde_json::from_str(&json?)?))
            .collect()
    }

    pub fn save(&mut self, update: &Update) -> Result<()> {
        let step = self.0.transaction()?;
        let project = params![update.key, update.root.to_string_lossy(), serde_json::to_string(update.state)?];
        step.prepare_cached("INSERT OR REPLACE INTO projects VALUES (?, ?, ?)")?.execute(project)?;
        for (id, record) in &update.records {
            put(&step, "records", update.key, id.as_str(), *record)?;
        }
        for (id, effect) in &update.effects {
            put(&step, "effects", update.key, id.0 as i64, *effect)?;
        }
        for entry in update.entries {
            put(&step, "entries", update.key, entry.seq as i64, Some(entry))?;
            for channel in update.channels.iter().filter(|channel| channel.carries(entry.kind)) {
                let row = params![channel.to_string(), update.key, entry.seq as i64];
                step.prepare_cached("INSERT INTO outbox (channel, project, entry) VALUES (?, ?, ?)")?.execute(row)?;
            }
        }
        Ok(step.commit()?)
    }
}

fn put(
    db: &Connection,
    table: &'static str,
    project: &str,
    id: impl rusqlite::ToSql,
    value: Option<&impl Serialize>,
) -> Result<()> {
    match value {
        Some(value) => {
            let row = params![project, id, serde_json::to_string(value)?];
            db.prepare_cached(&format!("INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)"))?.execute(row)?
        }
        None => db
            .prepare_cached(&format!("DELETE FROM {table} WHERE project = ? AND id = ?"))?
            .execute(params![project, id])?,
    };
    Ok(())
}
