//! Measures the agents' memory while there are any, and keeps the machine awake while there is work.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Daemon, Mail};
use crate::{
    model::{Event, Memory, RunId, Signal},
    system::{memory, service::Awake},
    workspace,
};

const RELAXED: Duration = Duration::from_secs(2);
/// Near the floor an agent can take what is left in a second.
const TIGHT: Duration = Duration::from_millis(250);

/// A look at every process costs milliseconds, so while the free memory and the runs stay the same it is rare.
const STEADY: Duration = Duration::from_secs(60);
const STEADY_BYTES: u64 = 32 << 20;

/// By project.
type Runs = Vec<(String, Vec<RunId>)>;

#[derive(Default)]
pub struct Sampler {
    pub due: Option<Timestamp>,
    awake: Option<Awake>,
    /// When the last look was taken, with how much memory free, and at which runs.
    last: Option<(Instant, u64, Runs)>,
}

impl Daemon {
    pub(super) fn sample(&mut self, now: Timestamp, memory: Option<Memory>) {
        let runs = |project: &super::Project| {
            project.swarm.records().values().filter_map(|record| Some(record.run.as_ref()?.id)).collect::<Vec<_>>()
        };
        if self.sampler.due.is_some_and(|due| due > now) {
            return;
        }
        let memory = memory.or_else(|| memory::read().ok());
        let open: Vec<_> = self
            .projects
            .values()
            .map(|project| (project.key.clone(), runs(project)))
            .filter(|(_, runs)| !runs.is_empty())
            .collect();
        let tight =
            memory.is_some_and(|memory| memory.available < self.machine.min_free_memory.0.saturating_add(2 << 30));
        let working =
            self.projects.values().any(|project| project.registered && project.swarm.signal() == Signal::Running);
        let first = std::mem::replace(
            &mut self.sampler.due,
            (working || !open.is_empty()).then(|| now + if tight { TIGHT } else { RELAXED }),
        )
        .is_none();
        self.sampler.awake = working.then(|| self.sampler.awake.take().unwrap_or_else(Awake::keep));
        let available = memory.map_or(0, |memory| memory.available);
        let is_steady = self.sampler.last.as_ref().is_some_and(|(at, free, runs)| {
            at.elapsed() < STEADY && free.abs_diff(available) < STEADY_BYTES && *runs == open
        });
        let is_all_here =
            self.projects.values().all(|project| project.swarm.slots_used_here() == project.swarm.slots_used());
        if first || open.is_empty() || (is_steady && is_all_here && !tight) {
            return;
        }
        self.sampler.last = Some((Instant::now(), available, open.clone()));
        let (home, mailbox) = (self.home.clone(), self.mailbox.clone());
        tokio::task::spawn_blocking(move || {
            for (project, readings) in workspace::measure(&home, open) {
                let _ = mailbox.send(Mail::Event { project, event: Event::Measured(readings) });
            }
        });
    }
}
