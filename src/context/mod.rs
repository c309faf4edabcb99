//! The business context: the user's notes and what earlier tickets taught, in a full-text index that can be rebuilt.

mod notes;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};
use notify::{RecursiveMode, Watcher};
use rusqlite::{Connection, params};

use crate::{model::Passage, system::Home};

const FORMAT: u32 = 1;
const MAX_WORDS: usize = 32;
/// A passage's row is its source's number times this, plus its place there.
const PASSAGES_EACH: i64 = 1 << 16;
const LESSON: &str = "ticket ";

pub struct Index {
    db: Connection,
    pub roots: Vec<PathBuf>,
    stale: Arc<AtomicBool>,
    /// None if some root cannot be watched, and then each search looks at every file's date.
    watcher: Option<notify::RecommendedWatcher>,
}

impl Index {
    pub fn open(path: &Path, roots: Vec<PathBuf>) -> Result<Self> {
        Home::make_private(path.parent().unwrap_or(path))?;
        let format =
            Connection::open(path).and_then(|db| db.pragma_query_value(None, "user_version", |row| row.get(0)));
        if format != Ok(FORMAT) {
            let _ = std::fs::remove_file(path);
            Connection::open(path)?.execute_batch(&format!(
                "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp INTEGER NOT NULL) STRICT;
                CREATE VIRTUAL TABLE passages USING fts5(title, text, tokenize = 'porter unicode61 remove_diacritics 2');
                INSERT INTO passages(passages, rank) VALUES ('rank', 'bm25(3.0, 1.0)');
                PRAGMA user_version = {FORMAT};"
            ))?;
        }
        let stale = Arc::new(AtomicBool::new(true));
        Ok(Self { db: Connection::open(path)?, watcher: watch(&roots, stale.clone()).ok(), roots, stale })
    }

    /// Brings the index up to date with the files, if they have changed, and with these lessons.
    pub fn refresh(&mut self, lessons: &[Passage]) -> Result<()> {
        if self.stale.swap(false, Ordering::SeqCst) || self.watcher.is_none() {
            let found =
                notes::find(&self.roots).and_then(|found| self.sync(false, found, |name| notes::read(name.as_ref())));
            found.inspect_err(|_| self.stale.store(true, Ordering::SeqCst))?;
        }
        let texts: HashMap<_, _> = lessons.iter().map(|lesson| (lesson.source.as_str(), &lesson.text)).collect();
        let stamps = lessons.iter().map(|lesson| (lesson.source.clone(), stamp(&lesson.text))).collect();
        self.sync(true, stamps, |name| texts[name].clone())
    }

    fn sync(&mut self, lessons: bool, mut wanted: HashMap<String, i64>, read: impl Fn(&str) -> String) -> Result<()> {
        let step = self.db.transaction()?;
        let test = if lessons { "GLOB" } else { "NOT GLOB" };
        let known: Vec<(i64, String, i64)> = step
            .prepare_cached(&format!("SELECT id, name, stamp FROM sources WHERE name {test} '{LESSON}*'"))?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (id, name, stamp) in known {
            if wanted.get(&name) == Some(&stamp) {
                wanted.remove(&name);
            } else {
                step.prepare_cached("DELETE FROM sources WHERE id = ?")?.execute([id])?;
                let rows = [id * PASSAGES_EACH, (id + 1) * PASSAGES_EACH];
                step.prepare_cached("DELETE FROM passages WHERE rowid >= ? AND rowid < ?")?.execute(rows)?;
            }
        }
        for (name, stamp) in wanted {
            let id =
                step.prepare_cached("INSERT INTO sources (name, stamp) VALUES (?, ?)")?.insert(params![name, stamp])?;
            let title = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
            for (text, place) in notes::passages(&read(&name)).into_iter().zip(0..PASSAGES_EACH) {
                let row = params![id * PASSAGES_EACH + place, title, text];
                step.prepare_cached("INSERT INTO passages (rowid, title, text) VALUES (?, ?, ?)")?.execute(row)?;
            }
        }
        Ok(step.commit()?)
    }

    /// Passages with all the words, best first. If there are none, those with any.
    pub fn search(&self, query: &str, limit: u32) -> Result<Vec<Passage>> {
        // Quoted, no word is an operator.
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<_> = words.take(MAX_WORDS).map(|word| format!("\"{word}\"")).collect();
        ensure!(!words.is_empty(), "the query has no words. Say what to look for");
        let ranked = format!(
            "SELECT name, text FROM (SELECT rowid AS place, text, rank FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?)
            JOIN sources ON id = place / {PASSAGES_EACH} ORDER BY rank"
        );
        let mut found = self.select(&ranked, &words.join(" AND "), limit)?;
        // Of a script with no spaces, the index holds a whole run as one word.
        if found.is_empty() && !query.is_ascii() {
            let containing = format!(
                "SELECT name, text FROM passages JOIN sources ON id = passages.rowid / {PASSAGES_EACH} WHERE instr(text, ?) LIMIT ?"
            );
            found = self.select(&containing, query.trim(), limit)?;
        }
        if found.is_empty() { self.select(&ranked, &words.join(" OR "), limit) } else { Ok(found) }
    }

    fn select(&self, sql: &str, sought: &str, limit: u32) -> Result<Vec<Passage>> {
        let mut query = self.db.prepare_cached(sql)?;
        let rows =
            query.query_map(params![sought, limit], |row| Ok(Passage { source: row.get(0)?, text: row.get(1)? }))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Only what is indexed can be read.
    pub fn read(&self, source: &str) -> Result<String> {
        let id: i64 = (self.db.query_row("SELECT id FROM sources WHERE name = ?", [source], |row| row.get(0)))
            .map_err(|_| eyre!("{source} is not in the context. Name a `source` that a search has returned"))?;
        let mut query = self.db.prepare("SELECT text FROM passages WHERE rowid >= ? AND rowid < ? ORDER BY rowid")?;
        let parts = query.query_map([id * PASSAGES_EACH, (id + 1) * PASSAGES_EACH], |row| row.get::<_, String>(0))?;
        Ok(parts.collect::<Result<_, _>>()?)
    }
}

fn stamp(of: &impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish().cast_signed()
}

fn watch(roots: &[PathBuf], stale: Arc<AtomicBool>) -> notify::Result<notify::RecommendedWatcher> {
    let ours = roots.to_vec();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let is_ours = |path: &PathBuf| ours.iter().any(|root| path.starts_with(root));
        let quiet = event.is_ok_and(|it| it.kind.is_access() || !(it.need_rescan() || it.paths.iter().any(is_ours)));
        stale.fetch_or(!quiet, Ordering::SeqCst);
    })?;
    for root in roots {
        // An editor saves a file by replacing it, which ends a watch on the file itself.
        match root.parent().filter(|_| root.is_file()) {
            Some(folder) => watcher.watch(folder, RecursiveMode::NonRecursive)?,
            None => watcher.watch(root, RecursiveMode::Recursive)?,
        }
    }
    Ok(watcher)
}
