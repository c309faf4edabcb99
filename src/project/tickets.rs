//! `.swarm/tickets/`. A file is read again only when it has changed.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure, eyre},
};

use super::ticket_file;
use crate::{
    model::{Ticket, TicketId},
    system::files,
};

const MAX_TICKETS: usize = 10_000;

/// Inode, size, and the time of the last change in seconds and nanoseconds.
type Stamp = (u64, u64, i64, i64);

pub struct TicketFolder {
    path: PathBuf,
    /// By the name of the file, which compares faster than its path.
    read: BTreeMap<OsString, (Stamp, Arc<Ticket>)>,
}

impl TicketFolder {
    pub fn new(root: &Path) -> Self {
        Self { path: super::folder(root).join("tickets"), read: BTreeMap::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every ticket, with its dependencies spelt as their files are. Hidden files and other endings are not tickets.
    pub fn load(&mut self) -> Result<Vec<Arc<Ticket>>> {
        let mut names = Vec::new();
        if self.path.exists() {
            for entry in
                std::fs::read_dir(&self.path).wrap_err_with(|| format!("cannot read {}", self.path.display()))?
            {
                let name = entry?.file_name();
                let is_markdown = Path::new(&name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
                names.extend((is_markdown && !name.as_encoded_bytes().starts_with(b".")).then_some(name));
            }
        }
        self.check_count(names.len())?;
        names.sort();
        self.read.retain(|name, _| names.binary_search(name).is_ok());
        for name in names {
            let path = self.path.join(&name);
            let meta = path.metadata().wrap_err_with(|| format!("cannot read {}", path.display()))?;
            ensure!(meta.is_file(), "{} is not a file. Rename it, or move it away", path.display());
            let stamp = (meta.ino(), meta.size(), meta.ctime(), meta.ctime_nsec());
            if self.read.get(&name).is_none_or(|(known, _)| *known != stamp) {
                self.read.insert(name, (stamp, Arc::new(read(&path)?)));
            }
        }
        let mut tickets: Vec<_> = self.read.values().map(|(_, ticket)| ticket.clone()).collect();
        respell_dependencies(&mut tickets);
        Ok(tickets)
    }

    pub fn check_count(&self, count: usize) -> Result<()> {
        ensure!(
            count <= MAX_TICKETS,
            "{} cannot hold over {MAX_TICKETS} tickets. Move finished ones away",
            self.path.display()
        );
        Ok(())
    }

    /// Takes out the one line, so that the rest stays as it was written.
    pub fn undraft(&self, id: &TicketId) -> Result<()> {
        let (path, text) = (self.file(id), files::read_text(&self.file(id), ticket_file::MAX_FILE)?);
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        let is_it = |line: &&str| line.split(':').next().is_some_and(|key| key.trim().eq_ignore_ascii_case("draft"));
        lines.iter().position(is_it).map(|at| lines.remove(at));
        ensure!(
            !ticket_file::parse(&path, id.clone(), &lines.concat())?.draft,
            "{}: take `draft` out by hand",
            path.display()
        );
        self.write_text(id, &lines.concat(), true).map(drop)
    }

    /// A name in `.swarm/discarded/` that is not taken.
    fn place_aside(&self, id: &TicketId) -> Result<PathBuf> {
        let folder = self.path.with_file_name("discarded");
        std::fs::create_dir_all(&folder).wrap_err_with(|| format!("cannot make {}", folder.display()))?;
        let mut names =
            (1..).map(|number| folder.join(if number == 1 { format!("{id}.md") } else { format!("{id}.{number}.md") }));
        Ok(names.find(|path| !path.exists()).unwrap_or_default())
    }

    pub fn set_aside(&self, id: &TicketId) -> Result<PathBuf> {
        let to = self.place_aside(id)?;
        std::fs::rename(self.file(id), &to).wrap_err_with(|| format!("cannot move {}", self.file(id).display()))?;
        Ok(to)
    }

    pub fn keep_copy(&self, id: &TicketId, text: &[u8]) -> Result<()> {
        files::write_whole(&self.place_aside(id)?, text, false)
    }

    /// A ticket's file, whether or not it exists.
    pub fn file(&self, id: &TicketId) -> PathBuf {
        let known = self.read.iter().find(|(_, (_, ticket))| ticket.id == *id);
        known.map_or_else(|| self.path.join(format!("{id}.md")), |(name, _)| self.path.join(name))
    }

    /// The file and the line at which a key stands, for a message.
    pub fn place(&self, id: &TicketId, key: &str) -> String {
        let path = self.file(id);
        let text = files::read_text(&path, ticket_file::MAX_FILE).unwrap_or_default();
        let line =
            text.lines().position(|line| line.split(':').next().is_some_and(|found| found.eq_ignore_ascii_case(key)));
        format!("{}:{}", path.display(), line.unwrap_or(0) + 1)
    }

    /// Refuses a ticket that would not read back.
    pub fn text_of(&self, ticket: &Ticket) -> Result<String> {
        let (id, text) = (&ticket.id, ticket_file::render(ticket)?);
        ensure!(
            text.len() as u64 <= ticket_file::MAX_FILE.0,
            "{id} is over {}. Shorten its prompt",
            ticket_file::MAX_FILE
        );
        ensure!(!text.contains('\0'), "{id} holds NUL bytes. Give its prompt as text");
        ticket_file::parse(Path::new(id.as_str()), id.clone(), &text)?;
        Ok(text)
    }

    pub fn write_text(&self, id: &TicketId, text: &str, replace: bool) -> Result<PathBuf> {
        let path = self.file(id);
        files::write_whole(&path, text.as_bytes(), replace)?;
        Ok(path)
    }

    /// Never over a file that exists.
    pub fn write(&self, ticket: &Ticket) -> Result<PathBuf> {
        self.write_text(&ticket.id, &self.text_of(ticket)?, false)
    }
}

fn read(path: &Path) -> Result<Ticket> {
    let stem = path.file_stem().and_then(|stem| stem.to_str());
    let stem = stem.ok_or_else(|| eyre!("{}: the name is not UTF-8. Rename the file", path.display()))?;
    let id = stem.parse().map_err(|error| eyre!("{}: {error}", path.display()))?;
    ticket_file::parse(path, id, &files::read_text(path, ticket_file::MAX_FILE)?)
}

/// No two ids may differ only in case, so a dependency in another case can mean just one ticket.
pub fn respell_dependencies(tickets: &mut [Arc<Ticket>]) {
    let ids: HashMap<_, _> = tickets.iter().map(|ticket| (ticket.id.folded(), ticket.id.clone())).collect();
    for ticket in tickets {
        let mut seen = std::collections::HashSet::new();
        let spelt = ticket.depends.iter().map(|id| ids.get(&id.folded()).unwrap_or(id));
        let depends: Vec<_> = spelt.filter(|id| seen.insert(*id)).cloned().collect();
        if depends != ticket.depends {
            Arc::make_mut(ticket).depends = depends;
        }
    }
}
