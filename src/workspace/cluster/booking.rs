//! Getting a seat on a node, and giving it up.

use std::time::{Duration, Instant};

use color_eyre::{
    Result,
    eyre::{bail, eyre},
};

use super::{Away, link::Link, protocol::Call};
use crate::{
    assets,
    model::*,
    nomad::{Life, Nomad, Placing, Wish},
    workspace::Workspace,
};

/// A job that has just been purged frees its memory within this time.
const FULL_PATIENCE: Duration = Duration::from_secs(3);
/// A node may have to pull an image.
const START_PATIENCE: Duration = Duration::from_mins(10);
const ANSWER_PATIENCE: Duration = Duration::from_mins(1);

fn will_pass(error: &color_eyre::Report) -> bool {
    error.downcast_ref::<Outage>().is_some_and(|outage| !outage.needs_human)
}

impl Workspace {
    fn job_id(&self, berth: EffectId) -> String {
        format!("swarmdeck-{}-{}", self.project_key, berth.0)
    }

    fn template(&self) -> Result<String> {
        self.commands.job.clone().map_or_else(|| assets::text(&self.home, "job.hcl"), Ok)
    }

    /// Returns once swarmdeck answers in the allocation. Even on failure, a job may be left to purge.
    pub fn book(&self, id: &TicketId, berth: EffectId, memory: u64, near: Option<&Node>) -> Result<Seat> {
        let name = format!("{} {id}", self.project_name);
        let wish = Wish { id: &self.job_id(berth), name: &name, memory, near, pinned: false };
        self.seat(id, &wish).map(|(link, _)| link.away.seat)
    }

    /// Returns also the node's version of swarmdeck.
    fn seat(&self, id: &TicketId, wish: &Wish) -> Result<(Link, String)> {
        let nomad = Nomad::new(&self.nomad)?;
        let job = nomad.job(&self.template()?, wish)?;
        nomad.submit(wish.id, &job)?;
        let (began, mut running_since) = (Instant::now(), None);
        loop {
            match nomad.placing(wish.id, &job)? {
                Placing::Full(why) if began.elapsed() > FULL_PATIENCE => return Err(Outage::passing(why).into()),
                Placing::NodeLost(node) => return Err(Outage::passing(format!("{node} is out of reach")).into()),
                Placing::Failed(why) => bail!("the job failed {why}. Check that swarmdeck is on the PATH there"),
                Placing::Running(seat) => {
                    let link = Link::new(self.clone(), Away { ticket: id.clone(), branch: String::new(), seat });
                    let is_early = running_since.get_or_insert_with(Instant::now).elapsed() < ANSWER_PATIENCE;
                    match link.greet() {
                        Ok((_, version)) => return Ok((link, version)),
                        Err(error) if will_pass(&error) && is_early => {}
                        Err(error) if will_pass(&error) => {
                            bail!(
                                "{}: {error}. The job must run `swarmdeck node`, and the token needs alloc-exec and alloc-node-exec",
                                link.away.seat.node.name
                            )
                        }
                        Err(error) => return Err(error),
                    }
                }
                _ if began.elapsed() > START_PATIENCE => {
                    return Err(Outage::passing("the job did not start in 10 minutes").into());
                }
                Placing::Full(_) | Placing::Pending => {}
            }
            std::thread::sleep((began.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_secs(1)));
        }
    }

    /// Fetches the last of the work, ends the lease, calls `parted`, and has the node remove its twin. A node that is out of
    /// reach saves and removes the twin by itself, when it hears of the purge.
    pub fn part_from(&self, id: &TicketId, seat: &Seat, parted: impl FnOnce()) -> Parting {
        let branch = self.ticket_git(id).objects().ok().and_then(|objects| objects.current_branch());
        let link = Link::new(
            self.clone(),
            Away { ticket: id.clone(), branch: branch.clone().unwrap_or_default(), seat: seat.clone() },
        );
        let is_running =
            Nomad::new(&self.nomad).and_then(|nomad| nomad.life(seat)).is_ok_and(|life| life == Life::Running);
        let unfetched = link.has_lease() && !(is_running && branch.is_some() && link.sync(false).is_ok());
        link.end_lease();
        parted();
        let kept = is_running.then(|| link.call::<Option<String>>(Call::Leave)).transpose();
        let kept = kept.map_or_else(|error| (!error.is::<Outage>()).then(|| format!("{error:#}")), Option::flatten);
        Parting { unfetched, kept, unpurged: None }
    }

    pub fn purge(&self, berth: EffectId) -> Result<()> {
        Nomad::new(&self.nomad)?.purge(&self.job_id(berth))
    }

    /// Runs a job on each node, which says what swarmdeck it has and whether these agents would run there.
    pub fn examine_cluster(&self, agents: &[String]) -> Vec<(String, Result<String>)> {
        let nodes = match Nomad::new(&self.nomad).and_then(|nomad| nomad.nodes()) {
            Ok(nodes) => nodes,
            Err(error) => return vec![("cluster".into(), Err(error))],
        };
        let examine = |(node, fault): &(Node, Option<String>)| {
            let berth = EffectId(fastrand::u64(1 << 62..));
            let wish =
                Wish { id: &self.job_id(berth), name: "swarmdeck doctor", memory: 0, near: Some(node), pinned: true };
            let ask = |(link, version): (Link, String)| {
                Ok((version, link.call::<Vec<(String, Result<String, String>)>>(Call::Examine(agents.into()))?))
            };
            let found = match fault {
                Some(fault) => Err(Outage::passing(format!("it is {fault}")).into()),
                None => "doctor".parse().map_err(Into::into).and_then(|id| self.seat(&id, &wish)).and_then(ask),
            };
            let name = format!("node {}", node.name);
            match self.purge(berth).and(found) {
                Ok((version, findings)) => {
                    let rest = findings
                        .into_iter()
                        .map(|(what, result)| (format!("{name} {what}"), result.map_err(|why| eyre!(why))));
                    (true, [(name.clone(), Ok(format!("swarmdeck {version}")))].into_iter().chain(rest).collect())
                }
                Err(error) if will_pass(&error) => (false, vec![(name, Ok(format!("not checked: {error}")))]),
                Err(error) => (false, vec![(name, Err(error))]),
            }
        };
        let (served, findings): (Vec<_>, Vec<Vec<_>>) = std::thread::scope(|scope| {
            let threads: Vec<_> = nodes.iter().map(|node| scope.spawn(|| examine(node))).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok()).unzip()
        });
        let whole = match served.iter().filter(|served| **served).count() {
            0 => Err(eyre!("none of its {} nodes ran the job. `nomad node status` shows them", nodes.len())),
            count => Ok(format!("{count} of {} nodes ran the job", nodes.len())),
        };
        [("cluster".into(), whole)].into_iter().chain(findings.into_iter().flatten()).collect()
    }
}
