//! What each message that was sent is about, so that a press or a reply can be trusted after a restart too.

use std::path::PathBuf;

use color_eyre::Result;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Decision, TicketId},
    system::{Home, files},
};

const FORMAT: u32 = 1;
const MESSAGES_KEPT: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sent {
    pub token: String,
    /// Its id, and its date by Telegram's clock.
    pub message: Option<(i64, i64)>,
    pub root: PathBuf,
    pub ticket: Option<TicketId>,
    /// As it was shown, until it is answered or a later message shows it anew.
    pub decision: Option<Decision>,
    /// It asks what should change.
    pub rejecting: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    /// One past the last update that was acted on, until Telegram has been told.
    pub offset: Option<i64>,
    /// Where text for the orchestrator goes.
    pub project: Option<PathBuf>,
    pub sent: Vec<Sent>,
    #[serde(skip)]
    path: PathBuf,
}

impl Ledger {
    /// Without one, old buttons do nothing, and the inbox still has their decisions.
    pub fn load(home: &Home) -> Self {
        let path = home.daemon().join("telegram.json");
        let stored = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Self { format: FORMAT, path, ..stored.filter(|ledger| ledger.format == FORMAT).unwrap_or_default() }
    }

    pub fn save(&self) -> Result<()> {
        files::write_whole(&self.path, &serde_json::to_vec(self)?, true)
    }

    pub fn add(&mut self, new: Sent) -> Result<()> {
        let subject = new.decision.as_ref().map(|decision| &decision.id);
        for old in self.sent.iter_mut().filter(|old| old.root == new.root && !new.rejecting) {
            old.decision.take_if(|decision| Some(&decision.id) == subject);
        }
        self.sent.retain(|old| old.message.is_some());
        self.sent.drain(..self.sent.len().saturating_sub(MESSAGES_KEPT));
        self.sent.push(new);
        self.save()
    }

    pub fn note_message(&mut self, token: &str, message: (i64, i64)) -> Result<()> {
        self.sent.iter_mut().filter(|sent| sent.token == token).for_each(|sent| sent.message = Some(message));
        self.save()
    }

    pub fn spend(&mut self, token: &str) -> Result<()> {
        self.sent.iter_mut().filter(|sent| sent.token == token).for_each(|sent| sent.decision = None);
        self.save()
    }
}
