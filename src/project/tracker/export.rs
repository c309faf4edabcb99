//! A project as a tracker.

use super::{Entries, Tracked, TrackedStatus, Tracker};
use crate::model::{Phase, Record, Stage};

pub fn export<'a>(
    name: &str,
    max_agents: u32,
    open_phase: Phase,
    records: impl Iterator<Item = &'a Record>,
) -> Tracker {
    Tracker {
        project: Some(name.to_owned()),
        max_concurrent: Some(max_agents),
        unlocked_phase: Some(open_phase),
        tickets: Entries(records.map(|record| (record.ticket.id.clone(), tracked(record))).collect()),
    }
}

fn tracked(record: &Record) -> Tracked {
    let ticket = &record.ticket;
    let (status, sha) = match &record.stage {
        Stage::Done(landed) => (TrackedStatus::Done, landed.sha.clone()),
        Stage::Skipped => (TrackedStatus::Done, None),
        Stage::Failed(_) | Stage::Stopped => (TrackedStatus::Failed, None),
        Stage::Inherited { status } => (status.clone().try_into().unwrap_or(TrackedStatus::Blocked), None),
        Stage::Held { .. } => (TrackedStatus::Blocked, None),
        stage if stage.is_in_flight() && record.attempts > 0 => (TrackedStatus::Running, None),
        _ => (TrackedStatus::Todo, None),
    };
    Tracked {
        status,
        phase: Some(ticket.phase),
        depends: Some(ticket.depends.clone()),
        branch: Some(record.branch.clone().unwrap_or_else(|| ticket.branch())),
        desc: Some(ticket.label().to_owned()).filter(|label| !label.is_empty()),
        sha: sha.map(|sha| sha.0),
        started_at: record.started.map(|at| format!("{at:.0}").into()),
        verify_cmd: ticket.powers.verify.clone(),
        priority: Some(ticket.priority).filter(|priority| *priority != 0),
        skipped: record.stage == Stage::Skipped,
        draft: ticket.draft,
        ..Tracked::default()
    }
}
