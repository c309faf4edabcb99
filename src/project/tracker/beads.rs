//! beads' export: one issue to a line.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use color_eyre::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{
    foreign::{Foreign, Progress, sections},
    import::{Source, parse_at},
};

#[derive(Deserialize)]
struct Bead {
    id: String,
    title: Option<String>,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    status: Option<String>,
    #[serde(default, deserialize_with = "super::foreign::whole")]
    priority: Option<i64>,
    issue_type: Option<String>,
    dependencies: Option<Vec<Link>>,
    comments: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Link {
    depends_on_id: String,
    #[serde(rename = "type")]
    kind: String,
}

impl Bead {
    fn links(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.dependencies
            .iter()
            .flatten()
            .filter(move |link| link.kind.trim().eq_ignore_ascii_case(kind))
            .map(|link| &*link.depends_on_id)
    }

    fn is(word: &Option<String>, wanted: &str) -> bool {
        word.as_ref().is_some_and(|word| word.trim().eq_ignore_ascii_case(wanted))
    }
}

struct Family<'a> {
    beads: BTreeMap<&'a str, &'a Bead>,
    children: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Family<'a> {
    /// An epic with children has no work of its own. They stand for it.
    fn is_folder(&self, id: &str) -> bool {
        self.children.contains_key(id) && self.beads.get(id).is_some_and(|bead| Bead::is(&bead.issue_type, "epic"))
    }

    /// All that can be reached from `start`, whatever cycles there are.
    fn reach(start: Vec<&'a str>, next: impl Fn(&'a str) -> Vec<&'a str>) -> BTreeSet<&'a str> {
        let (mut seen, mut open) = (BTreeSet::new(), start);
        while let Some(id) = open.pop() {
            open.extend(seen.insert(id).then(|| next(id)).into_iter().flatten());
        }
        seen
    }

    /// A child is blocked by whatever blocks its parent.
    fn blockers(&self, bead: &'a Bead) -> Vec<String> {
        let line = Self::reach(vec![&bead.id], |id| {
            self.beads.get(id).iter().flat_map(|it| it.links("parent-child")).collect()
        });
        let line = || line.iter().filter_map(|id| self.beads.get(id).copied());
        let awaited = line()
            .flat_map(|it| it.links("waits-for"))
            .flat_map(|id| self.children.get(id).cloned().unwrap_or(vec![id]));
        let direct = line().flat_map(|it| it.links("blocks")).chain(awaited).collect();
        let all = Self::reach(direct, |id| if self.is_folder(id) { self.children[id].clone() } else { Vec::new() });
        all.into_iter().filter(|id| !self.is_folder(id) && *id != bead.id).map(String::from).collect()
    }
}

pub fn read(path: &Path, text: &str) -> Result<Source> {
    let (mut beads, mut gone) = (Vec::new(), BTreeSet::new());
    for (number, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        if parse_at::<Value>(path, number, line)?["_type"].as_str().is_none_or(|kind| kind == "issue") {
            let bead: Bead = parse_at(path, number, line)?;
            if Bead::is(&bead.status, "tombstone") { _ = gone.insert(bead.id) } else { beads.push(bead) }
        }
    }
    let mut family = Family { beads: beads.iter().map(|bead| (&*bead.id, bead)).collect(), children: BTreeMap::new() };
    for (child, parent) in beads.iter().flat_map(|bead| bead.links("parent-child").map(|parent| (&*bead.id, parent))) {
        family.children.entry(parent).or_default().push(child);
    }
    let task = |bead: &Bead| Foreign {
        id: bead.id.clone(),
        title: bead.title.clone().unwrap_or_default(),
        prompt: sections(
            bead.title.as_deref().unwrap_or_default(),
            &[
                ("", &bead.description),
                ("Design", &bead.design),
                ("Acceptance criteria", &bead.acceptance_criteria),
                ("Notes", &bead.notes),
            ],
        ),
        depends: family.blockers(family.beads[&*bead.id]).into_iter().filter(|id| !gone.contains(id)).collect(),
        progress: Progress::of(bead.status.as_deref()),
        // There, 0 is the most urgent and 2 is usual.
        priority: 2i64.saturating_sub(bead.priority.unwrap_or(2)),
        kind: Bead::is(&bead.issue_type, "bug").then(|| "bug".into()),
        doubt: bead.links("conditional-blocks").next().map(|other| format!("it is to run only if {other} fails")),
        ..Foreign::default()
    };
    let tasks = beads.iter().filter(|bead| !family.is_folder(&bead.id)).map(task).collect();
    let ids =
        |chosen: &dyn Fn(&Bead) -> bool| beads.iter().filter(|bead| chosen(bead)).map(|bead| bead.id.clone()).collect();
    let is_other = |link: &Link| {
        !["blocks", "parent-child", "waits-for", "conditional-blocks"].contains(&&*link.kind.trim().to_lowercase())
    };
    let left_out = [
        ("epics, for which their children stand", ids(&|bead| family.is_folder(&bead.id))),
        ("the comments of", ids(&|bead| bead.comments.as_ref().is_some_and(|comments| !comments.is_empty()))),
        ("links that block nothing, of", ids(&|bead| bead.dependencies.iter().flatten().any(is_other))),
        ("deleted issues", gone.iter().cloned().collect()),
    ];
    Source::of_foreign(path, tasks, left_out)
}
