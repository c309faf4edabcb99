//! Hands the alerts that are on disk to whoever delivers each channel's.

use color_eyre::Result;

use super::{Daemon, Responder, requests::respond};
use crate::{api::Outgoing, model::*};

impl Daemon {
    /// A courier that waits is woken with nothing when the settings change, so that it reads them again.
    pub(super) fn answer_couriers(&mut self, settings_changed: bool) {
        for (channel, reply) in std::mem::take(&mut self.couriers) {
            match self.next_alert(channel) {
                Ok(None) if !settings_changed => self.couriers.push((channel, reply)),
                next => respond(reply, next),
            }
        }
    }

    pub(super) fn await_alert(&mut self, channel: Channel, reply: Responder) {
        self.couriers.push((channel, reply));
        self.answer_couriers(false);
    }

    /// It carries the decision as that stands now, and none if it has been made meanwhile.
    fn next_alert(&self, channel: Channel) -> Result<Option<Outgoing>> {
        let Some((id, key, entry)) =
            self.store.next_alert(channel)?.filter(|_| self.machine.alerts.channels().contains(&channel))
        else {
            return Ok(None);
        };
        let project = &self.projects[&key];
        let is_about = |decision: &Decision| match &entry.ticket {
            Some(ticket) => decision.subject.ticket() == Some(ticket),
            None => entry.text.starts_with(&format!("{} ", decision.id)),
        };
        let decision = project.swarm.inbox().into_iter().find(is_about).filter(|_| entry.kind == EntryKind::Alert);
        Ok(Some(Outgoing { id, project: project.name.clone(), root: project.root.clone(), entry, decision }))
    }

    pub(super) fn note_channel(&mut self, channel: Channel, sending: bool, trouble: Option<String>) {
        let known = match trouble.clone() {
            Some(trouble) => self.channel_troubles.insert((channel, sending), trouble),
            None => self.channel_troubles.remove(&(channel, sending)),
        };
        for project in self.projects.values_mut().filter(|_| known != trouble) {
            (project.version, project.stirred) = (project.version + 1, true);
        }
    }

    pub(super) fn machine_problems(&self) -> Vec<String> {
        let channels = self.machine.alerts.channels();
        let troubles = self.channel_troubles.iter().filter(|((channel, _), _)| channels.contains(channel));
        self.machine_problem.iter().chain(troubles.map(|(_, trouble)| trouble)).cloned().collect()
    }
}
