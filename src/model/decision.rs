//! What only a human can settle, and how they settle it.

use serde::{Deserialize, Serialize};

use super::{Screenshots, Sha, Subject};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The subject, as people write it: `P3-02` or `phase 3`.
    pub id: String,
    pub subject: Subject,
    pub kind: DecisionKind,
    pub title: String,
    pub evidence: String,
    pub choices: Vec<Choice>,
    /// The head that an approval would be given for.
    pub commit: Option<Sha>,
    /// Its pull request.
    pub link: Option<String>,
    pub screenshots: Vec<Screenshots>,
    /// How many unfinished tickets wait on it.
    pub unblocks: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecisionKind {
    PhaseGate,
    Approval,
    Question,
    Dialog,
    Failed,
    Held,
    Refused,
    Project,
    Draft,
}

/// Each is also the name of the command that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    Reject,
    Send,
    Attach,
    Retry,
    Stop,
    Skip,
    Done,
    Start,
    Accept,
    Discard,
}

impl Choice {
    /// None for one that needs words, or a request of its own.
    pub fn answer(self, commit: Option<&Sha>) -> Option<Answer> {
        match self {
            Self::Approve => Some(Answer::Approve { commit: commit.map(|commit| commit.0.clone()) }),
            Self::Retry => Some(Answer::Retry),
            Self::Stop => Some(Answer::Stop),
            Self::Skip => Some(Answer::Skip),
            Self::Done => Some(Answer::Done { commit: None }),
            Self::Reject | Self::Send | Self::Attach | Self::Start | Self::Accept | Self::Discard => None,
        }
    }
}

/// The human's word on a subject, whether or not the inbox asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Refused if `commit` is given and is no longer the head.
    Approve {
        commit: Option<String>,
    },
    Reject(String),
    Retry,
    Stop,
    Skip,
    Done {
        commit: Option<String>,
    },
    Restore,
    Revert,
}
