//! What is said to a node. Each exec stream carries one call, and its answer.

use std::{
    fs::File,
    io::{self, BufRead, Read, Write},
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{
    git::{Customs, State},
    model::*,
    system::wire,
    workspace::Order,
};

/// Both ends must have the same. It changes with any change to what is below.
pub const VERSION: u32 = 1;
const MAX_PACK_BYTES: u64 = 16 << 30;

/// A node says this first, in every version.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub project_key: String,
    pub project_name: String,
    pub ticket: TicketId,
    pub branch: String,
    pub commands: Commands,
    pub history_lines: usize,
    pub patience: std::time::Duration,
    pub call: Call,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Would these agents run there? Answered with findings.
    Examine(Vec<String>),
    /// Answered with [`Looked`], and then with a pack if the state is another than `since`.
    Look {
        since: Option<State>,
        screenshots: bool,
    },
    /// A pack follows. Answered with false if the worktree is no longer at `from`.
    Put {
        from: Option<State>,
        to: State,
        branches: Vec<(String, Sha)>,
        customs: Customs,
    },
    /// Answered with whether there is a pane to follow.
    Start {
        run: RunId,
        order: Order,
        files: Vec<Parcel>,
    },
    /// The journal's entries follow, the exit last.
    Follow {
        run: RunId,
        after: u64,
    },
    /// The pane's own protocol follows.
    Connect(RunId),
    Glance {
        run: RunId,
        from: u64,
        settled: bool,
    },
    /// Answered with the lines, and the offset after them.
    Lines {
        transcript: PathBuf,
        from: u64,
    },
    MarkSetUp(String),
    /// Removes the twin. Answered with why it is kept, if it is.
    Leave,
}

#[derive(Serialize, Deserialize)]
pub struct Looked {
    pub state: Option<State>,
    /// Commits that the node's cache holds.
    pub cached: Vec<Sha>,
    pub screenshots: Vec<Parcel>,
}

/// A file that is in no commit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel {
    pub path: String,
    pub mode: u32,
    base64: String,
}

impl Parcel {
    pub fn new(path: String, mode: u32, bytes: &[u8]) -> Self {
        Self { path, mode, base64: BASE64_STANDARD.encode(bytes) }
    }

    pub fn bytes(&self) -> color_eyre::Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.base64)?)
    }
}

pub fn send_pack(mut to: impl Write, mut pack: File) -> io::Result<()> {
    wire::write(&mut to, &pack.metadata()?.len())?;
    io::copy(&mut pack, &mut to).map(drop)
}

/// All of it is read even if it cannot be stored, so that the sender gets to hear why.
pub fn receive_pack(from: &mut impl BufRead, into: color_eyre::Result<File>) -> io::Result<File> {
    let mut pack = wire::read(from).map(|length| from.take(length))?;
    let stored = match pack.limit() {
        0..=MAX_PACK_BYTES => {
            into.map_err(io::Error::other).and_then(|mut file| io::copy(&mut pack, &mut file).map(|_| file))
        }
        _ => Err(io::Error::new(io::ErrorKind::FileTooLarge, "the work is over the limit of 16 GiB")),
    };
    io::copy(&mut pack, &mut io::sink())?;
    if pack.limit() == 0 { stored } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
