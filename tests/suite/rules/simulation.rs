//! A pretended world for the rules. A commit is the set of tickets whose work it holds. Effects finish in a random
//! order with random outcomes, a human interferes, and the rules are restarted from what they asked to have stored.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use jiff::Timestamp;
use swarmdeck::{model::*, swarm::Swarm};

const MAX_STEPS: u32 = 20_000;

pub struct Simulation {
    seed: u64,
    rng: Rng,
    swarm: Swarm,
    settings: Settings,
    files: Vec<Arc<Ticket>>,
    disk: Stored,
    now: Timestamp,
    commits: Vec<BTreeSet<TicketId>>,
    tips: Tips,
    worktrees: BTreeMap<TicketId, Sha>,
    checked_out: Option<Sha>,
    passed: BTreeSet<(Sha, String)>,
    approved_heads: BTreeSet<Sha>,
    approved_phase: Phase,
    merging: Vec<(Subject, Sha)>,
    reviewed: BTreeSet<Sha>,
    alarming: BTreeSet<Sha>,
    berths: BTreeSet<EffectId>,
    reports: u64,
    end: End,
}

pub struct End {
    pub signal: Signal,
    pub landed: u32,
    pub repairs: u32,
    pub batches: u32,
}

fn label(interactive: bool) -> AgentLabel {
    AgentLabel { name: if interactive { "interactive" } else { "plain" }.into(), interactive, resumable: interactive }
}

fn random_tickets(rng: &mut Rng) -> Vec<Arc<Ticket>> {
    let mut tickets: Vec<Arc<Ticket>> = Vec::new();
    for number in 0..rng.usize(1..14) {
        let phase = tickets.last().map_or(1, |last| last.phase + u32::from(rng.u8(..5) == 0));
        let merge =
            [None, None, None, Some(MergeMode::Auto), Some(MergeMode::Ticket), Some(MergeMode::Phase)][rng.usize(..6)];
        tickets.push(Arc::new(Ticket {
            phase,
            depends: tickets.iter().filter(|_| rng.u8(..4) == 0).map(|earlier| earlier.id.clone()).collect(),
            owns: ["a", "b", "c"].into_iter().filter(|_| rng.u8(..5) == 0).map(String::from).collect(),
            priority: rng.i64(0..2),
            agent: rng.bool().then(|| "interactive".into()),
            powers: Powers { merge, verify: (rng.u8(..4) == 0).then(|| "own".into()) },
            ..Ticket::new(format!("t{number}").parse().unwrap(), "work")
        }));
    }
    tickets
}

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let merge = [MergeMode::Phase, MergeMode::Ticket, MergeMode::Auto][rng.usize(..3)];
        let (setup, verify) = (rng.bool().then(|| "setup".into()), Some("verify".into()));
        let reviewer = |agent: &str| Reviewer {
            critic: Critic::Agent { agent: agent.into(), model: None, focus: None },
            blocks_at: Severity::High,
            timeout: Duration::from_mins(1),
        };
        let reviewers = ["one", "two"].into_iter().take(rng.usize(..3)).map(reviewer).collect();
        let commands = Commands {
            base: "main".into(),
            merge,
            setup,
            verify,
            reviewers,
            runner: [Runner::Local, Runner::Cluster, Runner::Overflow][rng.usize(..3)],
            orchestrator: rng.bool().then(Orchestrator::default),
            ..Commands::default()
        };
        let settings = Settings { commands, limits: Limits { max_agents: rng.u32(1..5), ..Limits::default() } };
        Self {
            seed,
            files: random_tickets(&mut rng),
            rng,
            swarm: Swarm::new(Stored::default(), Timestamp::UNIX_EPOCH),
            settings,
            disk: Stored::default(),
            now: Timestamp::UNIX_EPOCH,
            commits: vec![BTreeSet::new()],
            tips: Tips { base: Some(Sha("0".into())), integration: None },
            worktrees: BTreeMap::new(),
            checked_out: None,
            passed: BTreeSet::new(),
            approved_heads: BTreeSet::new(),
            approved_phase: 0,
            merging: Vec::new(),
            reviewed: BTreeSet::new(),
            alarming: BTreeSet::new(),
            berths: BTreeSet::new(),
            reports: 0,
            end: End { signal: Signal::Running, landed: 0, repairs: 0, batches: 0 },
        }
    }

    pub fn run(mut self) -> End {
        self.swarm.load_settings(&self.settings);
        self.swarm.load_tickets(&self.files).unwrap();
        self.start();
        for _ in 0..MAX_STEPS {
            self.now += Duration::from_secs(1);
            let slots = (self.settings.commands.runner == Runner::Overflow).then_some(1);
            self.swarm.observe(
                self.now,
                Room { memory: Memory { available: 64 << 30, total: 64 << 30 }, slots, ..Room::default() },
            );
            self.swarm.apply(Event::Tips(self.tips.clone()));
            self.swarm.advance();
            self.store_and_check();
            self.end.signal = self.swarm.signal();
            match self.end.signal {
                Signal::Running if self.rng.u8(..25) == 0 => self.interfere(),
                Signal::Running => self.finish_an_effect(),
                Signal::Paused => self.start(),
                Signal::Blocked if self.rng.u8(..40) == 0 => return self.end,
                Signal::Blocked | Signal::PhaseGate => self.decide(),
                Signal::AllDone => return self.check_all_done(),
            }
        }
        panic!("seed {}: no end: {:?} {:?}", self.seed, self.swarm.dispatch(), self.swarm.state().landings);
    }

    fn start(&mut self) {
        let agents = vec![label(false), label(true)];
        self.swarm.start(Outset { commands: self.settings.commands.clone(), agents, ..Outset::default() }).unwrap();
    }

    fn holds(&self, commit: &Sha) -> &BTreeSet<TicketId> {
        &self.commits[commit.0.parse::<usize>().unwrap()]
    }

    fn commit(&mut self, parents: &[&Sha], work: Option<&TicketId>) -> Sha {
        self.commits.push(parents.iter().flat_map(|parent| self.holds(parent)).chain(work).cloned().collect());
        Sha((self.commits.len() - 1).to_string())
    }

    fn tip(&mut self, target: Target) -> &mut Option<Sha> {
        if target == Target::Base { &mut self.tips.base } else { &mut self.tips.integration }
    }

    fn store_and_check(&mut self) {
        let (changes, seed) = (self.swarm.take_changes(), self.seed);
        self.disk.state = self.swarm.state().clone();
        for id in &changes.records {
            self.disk.records.retain(|record| record.ticket.id != *id);
            self.disk.records.extend(self.swarm.records().get(id).cloned());
        }
        for id in changes.begun.iter().chain(&changes.ended) {
            self.disk.pending.remove(id);
            self.disk.pending.extend(self.swarm.pending().get(id).map(|effect| (*id, effect.clone())));
        }
        self.disk.records.sort_by(|a, b| a.ticket.id.cmp(&b.ticket.id));
        assert!(
            self.disk.records.iter().eq(self.swarm.records().values()) && self.disk.pending == *self.swarm.pending(),
            "seed {seed}: unstored change"
        );
        for id in &changes.begun {
            if let Some(Action::Work(assignment)) = self.swarm.pending().get(id).map(|effect| &effect.action) {
                self.check_start(&assignment.ticket);
            }
        }
        let checking = self.swarm.pending().values().filter(|effect| {
            effect.place == Place::Candidate && !matches!(effect.action, Action::End(_) | Action::File(_))
        });
        assert!(checking.count() <= 1, "seed {seed}: the queue is not serial");
        let plain_agents = self
            .swarm
            .pending()
            .values()
            .filter(|effect| matches!(&effect.action, Action::Work(work) if work.ticket.agent.is_none()));
        assert!(plain_agents.count() as u32 <= self.settings.limits.max_agents, "seed {seed}: too many agents");
        let admitted = changes.begun.iter().filter_map(|id| self.swarm.pending().get(id)).any(|effect| {
            matches!(&effect.action, Action::Prepare { ticket, .. } if self.swarm.records()[&ticket.id].run.is_none())
        });
        let busy = self
            .swarm
            .records()
            .values()
            .filter(|record| matches!(record.stage, Stage::Preparing(_) | Stage::SettingUp(_) | Stage::Working));
        assert!(
            !admitted || busy.count() as u32 <= self.settings.limits.max_agents,
            "seed {seed}: admitted with no slot"
        );
    }

    fn check_start(&self, ticket: &Ticket) {
        let (records, seed, id) = (self.swarm.records(), self.seed, &ticket.id);
        let seated = records[id].berth.as_ref().is_some_and(|berth| self.berths.contains(&berth.id));
        let may_be_here = self.settings.commands.runner != Runner::Cluster && records[id].node.is_none();
        assert!(seated || may_be_here, "seed {seed}: {id} started with no seat");
        let earlier = records
            .values()
            .filter(|record| record.ticket.phase < ticket.phase)
            .map(|record| record.ticket.phase)
            .max();
        assert!(
            earlier.is_none_or(|earlier| earlier <= self.approved_phase),
            "seed {seed}: {id} started before its phase"
        );
        for dependency in &ticket.depends {
            let seen = self.holds(&self.worktrees[id]).contains(dependency);
            // A skipped ticket that is retried does not call back what it had released.
            let skipped = self
                .disk
                .records
                .iter()
                .any(|record| record.ticket.id == *dependency && record.stage == Stage::Skipped);
            assert!(seen || skipped, "seed {seed}: {id} started without {dependency}");
        }
        let working = records.values().filter(|other| {
            other.ticket.id != *id && matches!(other.stage, Stage::Working | Stage::Collecting | Stage::Landing)
        });
        assert!(
            working.flat_map(|other| &other.ticket.owns).all(|path| !ticket.owns.contains(path)),
            "seed {seed}: {id} shares a path"
        );
    }

    fn check_all_done(self) -> End {
        let is_remembered = |job: &EffectId| {
            self.swarm.state().unpurged.iter().any(|(_, id)| id == job) && self.swarm.next_wake().is_some()
        };
        assert!(self.berths.iter().all(is_remembered), "seed {}: a job is left", self.seed);
        let base = self.holds(self.tips.base.as_ref().unwrap());
        for record in self.swarm.records().values() {
            let id = &record.ticket.id;
            assert!(record.stage == Stage::Skipped || base.contains(id), "seed {}: {id} is not in the base", self.seed);
        }
        self.end
    }

    fn finish_an_effect(&mut self) {
        let pending = self.swarm.pending();
        let is_next = |(id, effect): &(&EffectId, &Effect)| {
            pending.range(..**id).all(|(_, earlier)| earlier.place != effect.place || earlier.action.is_run())
        };
        let resting = |(_, effect): &(&EffectId, &Effect)| match &effect.action {
            Action::Work(work) => self.swarm.records()[&work.ticket.id].stage != Stage::Working,
            _ => false,
        };
        let ready: Vec<_> = pending.iter().filter(is_next).filter(|entry| !resting(entry)).collect();
        let Some((id, effect)) = self.rng.choice(ready).map(|(id, effect)| (*id, effect.clone())) else {
            let wake = self.swarm.next_wake();
            return self.now = wake.unwrap_or_else(|| {
                panic!("seed {}: RUNNING, and nothing will happen: {:?}", self.seed, self.swarm.dispatch())
            });
        };
        let event = self.carry_out(id, effect.action);
        self.swarm.apply(event);
    }

    fn carry_out(&mut self, id: EffectId, action: Action) -> Event {
        let luck = self.rng.u8(..100);
        let exited = |exit| Outcome::Exited { exit, tail: String::new() };
        let outcome = match action {
            Action::Prepare { .. } | Action::Merge { .. } | Action::Move { .. } if luck < 3 => {
                Outcome::Error("no".into())
            }
            Action::Book { .. } if luck < 20 => {
                Outcome::Unreachable(Outage { why: "full".into(), until: None, needs_human: luck < 3 })
            }
            Action::Book { .. } => {
                self.berths.insert(id);
                let node = Node { id: (luck % 2).to_string(), name: String::new() };
                Outcome::Seated(Seat { allocation: String::new(), task: String::new(), node })
            }
            Action::Vacate(berth) => {
                let unpurged = (luck < 10).then(|| Outage { why: "away".into(), until: None, needs_human: false });
                self.berths.retain(|id| *id != berth.id || unpurged.is_some());
                Outcome::Vacated(Parting { unpurged, ..Parting::default() })
            }
            Action::Prepare { ticket, target, .. } => {
                let (tip, base) =
                    (self.tip(target).clone().unwrap(), self.tips.base.clone().filter(|_| ticket.resolves_conflict()));
                let old = self.worktrees.get(&ticket.id).cloned();
                let head = self
                    .commit(&[Some(&tip), old.as_ref(), base.as_ref()].into_iter().flatten().collect::<Vec<_>>(), None);
                self.worktrees.insert(ticket.id.clone(), head);
                Outcome::Prepared { path: String::new(), branch: ticket.branch(), conflicts: Vec::new() }
            }
            Action::Work(_) if luck < 12 => exited(if luck < 3 { Exit::Lost } else { Exit::Code(1) }),
            Action::Work(work) if work.ticket.agent.is_some() => {
                self.swarm.apply(Event::Opened(id, label(true)));
                self.reports += 2;
                for report in [Report::Conversation("c".into()), Report::Working] {
                    self.swarm.apply(Event::Reported { run: id, seq: self.reports - 1, report });
                }
                if luck > 93 {
                    let report = Report::Trouble { trouble: Trouble::Limited, evidence: String::new(), resets: None };
                    return Event::Reported { run: id, seq: self.reports, report };
                }
                let message = ["SWARM: BLOCKED why?", "no claim", "SWARM: DONE"][usize::from(luck / 20).min(2)];
                return Event::Reported { run: id, seq: self.reports, report: Report::TurnEnded(message.into()) };
            }

            // A slow check lets a batch gather behind it.
            Action::Check { .. } if self.rng.u8(..3) > 0 => return Event::Measured(Vec::new()),
            Action::Check { .. } if luck < 15 => exited(Exit::Code(1)),
            Action::Check { command, .. } => {
                if self.swarm.pending()[&id].place == Place::Candidate {
                    self.passed.insert((self.checked_out.clone().unwrap(), command));
                }
                exited(Exit::Code(0))
            }
            Action::Work(_) => exited(Exit::Code(0)),
            Action::Collect { .. } if luck < 10 => {
                [Outcome::NoChange, Outcome::Red("markers".into())][usize::from(luck % 2)].clone()
            }
            Action::Collect { ticket, .. } => {
                let began = self.worktrees[&ticket.id].clone();
                let head = self.commit(&[&began], Some(&ticket.id));
                let alarms: Vec<_> = (luck > 90).then(|| "protected".to_owned()).into_iter().collect();
                self.alarming.extend(alarms.first().map(|_| head.clone()));
                Outcome::Collected(Box::new(Change {
                    began,
                    head,
                    stat: Stat::default(),
                    alarms,
                    strays: Vec::new(),
                    screenshots: None,
                }))
            }
            Action::Errand(_) if luck < 30 => Outcome::Error("no".into()),
            Action::Errand(_) => Outcome::Answered("better".into()),
            Action::Review(_) if luck < 5 => Outcome::Error("no".into()),
            Action::Review(_) if luck < 8 => Outcome::Limited(String::new(), None),
            Action::Review(examination) => {
                let severity = if luck < 20 { Severity::Critical } else { Severity::Low };
                if severity == Severity::Low {
                    self.reviewed.insert(Sha(format!("{} {}", examination.change.head, examination.reviewer.name())));
                }
                Outcome::Reviewed(vec![Finding {
                    severity,
                    path: None,
                    line: None,
                    review: None,
                    text: format!("fault {}", luck % 4),
                }])
            }
            Action::Publish(_)
            | Action::Watch(_)
            | Action::Rerun { .. }
            | Action::MergePull { .. }
            | Action::CloseIssue { .. } => {
                panic!("there is no GitHub here")
            }
            Action::Merge { heads, target, known, check_out } => self.merge(heads, target, known, check_out),
            Action::Move { target, candidate } => self.land(target, candidate),
            Action::File(filing) => self.file(filing),
            Action::Probe(_) => Outcome::Vitals(Vitals::default()),
            Action::Send { .. } => Outcome::Sent(Delivery::Submitted),
            Action::End(_) | Action::Release { .. } | Action::Restore { .. } | Action::Discard | Action::Scan(_) => {
                Outcome::Done
            }
        };
        Event::Finished(id, outcome)
    }

    fn merge(
        &mut self,
        mut heads: Vec<(Subject, Sha)>,
        target: Target,
        known: Option<Candidate>,
        check_out: bool,
    ) -> Outcome {
        let tip = self.tip(target).clone();
        self.merging = heads.clone();
        match (known.filter(|known| known.tip == tip), &tip) {
            (Some(known), _) => Outcome::Merged(known),
            (None, Some(_)) if self.rng.u8(..12) == 0 => Outcome::Conflict(vec!["file".into()]),
            _ => {
                heads.truncate(heads.len() - usize::from(heads.len() > 1 && self.rng.u8(..6) == 0));
                self.merging = heads.clone();
                let heads: Vec<_> = heads.into_iter().map(|(_, head)| head).collect();
                let sha = self.commit(&heads.iter().chain(&tip).collect::<Vec<_>>(), None);
                self.checked_out = check_out.then(|| sha.clone());
                Outcome::Merged(Candidate { tip, steps: vec![sha.clone(); heads.len()], heads, sha })
            }
        }
    }

    fn land(&mut self, target: Target, candidate: Candidate) -> Outcome {
        if *self.tip(target) != candidate.tip {
            return Outcome::TipMoved;
        }
        self.merging.iter().for_each(|(subject, head)| self.check_landing(subject, head, target, &candidate));
        let tickets = self.merging.iter().filter(|(subject, _)| subject.ticket().is_some()).count() as u32;
        (self.end.landed, self.end.batches) = (self.end.landed + tickets, self.end.batches + u32::from(tickets > 1));
        *self.tip(target) = Some(candidate.sha);
        Outcome::Done
    }

    fn check_landing(&self, subject: &Subject, head: &Sha, target: Target, candidate: &Candidate) {
        let (commands, seed) = (&self.settings.commands, self.seed);
        let ticket = subject.ticket().map(|id| &self.swarm.records()[id].ticket);
        let own = ticket.and_then(|ticket| ticket.powers.verify.as_ref());
        for check in commands.verify.iter().chain(own).filter(|_| *subject != Subject::Sync) {
            assert!(
                self.passed.contains(&(candidate.sha.clone(), check.clone())),
                "seed {seed}: {subject} landed without {check}"
            );
        }
        if target == Target::Base && !matches!(subject, Subject::Phase(_)) {
            let new: Vec<_> =
                self.holds(&candidate.sha).difference(self.holds(self.tips.base.as_ref().unwrap())).collect();
            let in_batch = |id: &&TicketId| self.merging.iter().any(|(subject, _)| subject.ticket() == Some(id));
            assert!(new.iter().all(in_batch), "seed {seed}: {subject} took {new:?} past the gate");
        }
        let automatic = match ticket.map(|ticket| commands.merge_of(ticket)) {
            Some(MergeMode::Auto) => true,
            Some(MergeMode::Ticket) => false,
            _ => target == Target::Integration,
        };
        let passed = |reviewer: &Reviewer| {
            ticket.is_none() || self.reviewed.contains(&Sha(format!("{head} {}", reviewer.name())))
        };
        let automatic = automatic && !self.alarming.contains(head) && commands.reviewers.iter().all(passed);
        assert!(automatic || self.approved_heads.contains(head), "seed {seed}: {subject} landed unapproved");
    }

    fn file(&mut self, filing: Filing) -> Outcome {
        let (kind, powers) = (Some(filing.kind), Powers { merge: filing.merge, verify: None });
        self.files.push(Arc::new(Ticket { phase: filing.phase, kind, powers, ..Ticket::new(filing.id, "repair") }));
        self.swarm.load_tickets(&self.files).unwrap();
        self.end.repairs += 1;
        Outcome::Done
    }

    fn answer(&mut self, subject: &Subject, answer: Answer) -> bool {
        self.swarm.answer(subject, answer, Reach::Only(Target::Base)).is_ok()
    }

    fn decide(&mut self) {
        let inbox = self.swarm.inbox();
        let decision = self.rng.choice(&inbox).unwrap_or_else(|| {
            panic!("seed {}: blocked, and nothing to decide: {:?}", self.seed, self.swarm.dispatch())
        });
        let (subject, luck) = (&decision.subject, self.rng.u8(..10));
        let taken = match decision.choices[0] {
            Choice::Approve if luck == 0 => self.answer(subject, Answer::Reject("again".into())),
            Choice::Approve if luck < 4 && decision.choices.contains(&Choice::Retry) => {
                self.answer(subject, Answer::Retry)
            }
            Choice::Approve => {
                self.approved_heads.extend(decision.commit.clone());
                if let Subject::Phase(phase) = subject {
                    self.approved_phase = *phase;
                }
                self.answer(subject, Answer::Approve { commit: None })
            }
            Choice::Start => return self.start(),
            Choice::Send => self.swarm.redirect(subject.ticket().unwrap(), "go on", false).is_ok(),
            _ if luck < 2 && decision.choices.contains(&Choice::Skip) => self.answer(subject, Answer::Skip),
            _ => self.answer(subject, Answer::Retry),
        };
        assert!(taken, "seed {}: the inbox offered what was refused: {decision:#?}", self.seed);
    }

    fn interfere(&mut self) {
        let id = self.files[self.rng.usize(..self.files.len())].id.clone();
        match self.rng.u8(..6) {
            0 => self.swarm.pause(),
            1 => self.tips.base = Some(self.commit(&[&self.tips.base.clone().unwrap()], None)),
            2 => drop(self.swarm.redirect(&id, "also this", false)),
            3 => _ = self.answer(&Subject::Ticket(id), Answer::Stop),
            4 => self.swarm.apply(Event::Finished(EffectId(u64::MAX), Outcome::NoChange)),
            _ => self.swarm = Swarm::new(self.disk.clone(), self.now),
        }
    }
}
