//! Trouble that is a provider's and no ticket's: one hold, one alert, and one agent at a time to try again.

use std::time::Duration;

use jiff::Timestamp;

use super::{Swarm, failures::INTERRUPTED, lifecycle::gist};
use crate::model::*;

const LONGEST_RETRY: Duration = Duration::from_mins(30);

impl Swarm {
    /// The agent that a ticket asks for.
    pub(super) fn own_agent(&self, ticket: &Ticket) -> Option<&AgentLabel> {
        let named = ticket.agent.as_deref().or_else(|| self.route_of(ticket)?.agent.as_deref());
        named.map_or(self.state.agents.first(), |name| self.agent_named(name))
    }

    fn agent_named(&self, name: &str) -> Option<&AgentLabel> {
        self.state.agents.iter().find(|agent| agent.name.eq_ignore_ascii_case(name))
    }

    /// The agent that may start for this ticket now, or why none may. None leaves the choice to the ticket and the config.
    pub(super) fn choose_agent(&self, ticket: &Ticket, starting: &[String]) -> Result<Option<&AgentLabel>, Hold> {
        let Some(own) = self.own_agent(ticket) else { return Ok(None) };
        let Some(hold) = self.provider_hold(own, starting) else { return Ok(Some(own)) };
        let fallback = self
            .commands()
            .fallback
            .as_deref()
            .and_then(|name| self.agent_named(name))
            .filter(|_| !matches!(hold, Hold::FirstAgent(_)));
        fallback.filter(|fallback| self.provider_hold(fallback, starting).is_none()).map(Some).ok_or(hold)
    }

    /// `starting` has the agent of each ticket that is being started or is at work.
    fn provider_hold(&self, agent: &AgentLabel, starting: &[String]) -> Option<Hold> {
        let (name, provider) = (agent.name.clone(), self.state.providers.get(&agent.name));
        let one_is_out = starting.contains(&name);
        if let Some(Incident { trouble, retry_at, .. }) = provider.and_then(|provider| provider.incident.as_ref()) {
            return (*retry_at > self.now || one_is_out).then(|| Hold::Provider {
                agent: name,
                trouble: *trouble,
                wait: self.wait_until(*retry_at),
            });
        }
        let full = |quota: &Quota| quota.used_percent >= self.limits().max_usage.into() && quota.resets > self.now;
        if let Some(quota) = provider.and_then(|provider| provider.quota).filter(full) {
            return Some(Hold::Quota {
                agent: name,
                used_percent: quota.used_percent,
                wait: self.wait_until(quota.resets),
            });
        }
        // So a trust dialog is put to the human once, and not once for each ticket.
        (agent.interactive && one_is_out && !provider.is_some_and(|provider| provider.proven))
            .then_some(Hold::FirstAgent(name))
    }

    fn wait_until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.now).try_into().unwrap_or_default()
    }

    pub(super) fn provider_wakes(&self) -> impl Iterator<Item = Timestamp> {
        let times = |provider: &Provider| {
            [provider.incident.as_ref().map(|incident| incident.retry_at), provider.quota.map(|quota| quota.resets)]
        };
        self.state.providers.values().flat_map(times).flatten().filter(|time| *time > self.now)
    }

    pub(super) fn provider_of(&mut self, id: &TicketId) -> Option<&mut Provider> {
        let name = self.records[id].agent.clone()?;
        Some(self.state.providers.entry(name).or_default())
    }

    pub(super) fn troubled(&mut self, id: &TicketId, trouble: Trouble, evidence: String, resets: Option<Timestamp>) {
        if trouble == Trouble::Outage && self.records[id].spent.suspect {
            let why = format!("its turn ended in an error that other tickets do not get ({})", gist(&evidence));
            return self.restart_for_free(id, Brief::Resume(INTERRUPTED.into()), &why);
        }
        let Some(agent) = self.records[id].agent.clone() else { return };
        self.note_incident(&agent, trouble, evidence, resets);
        self.edit(id).spent.troubles += u32::from(trouble == Trouble::Outage);
        self.suspend(id);
    }

    pub(super) fn note_incident(&mut self, agent: &str, trouble: Trouble, evidence: String, resets: Option<Timestamp>) {
        let (now, first_retry) = (self.now, self.limits().provider_retry);
        let provider = self.state.providers.entry(agent.to_owned()).or_default();
        let known = provider.incident.take();
        // Agents that fail together count as one try.
        let tries = known.as_ref().map_or(0, |known| known.tries + u32::from(known.retry_at <= now));
        let backoff = first_retry.saturating_mul(1 << tries.min(16)).min(LONGEST_RETRY.max(first_retry));
        let retry_at = resets.filter(|resets| *resets > now).unwrap_or(now + backoff);
        let text =
            format!("{agent} {trouble}; its tickets wait at no cost and resume by themselves. {}", gist(&evidence));
        provider.incident = Some(Incident { trouble, evidence, retry_at, tries });
        if known.is_none() {
            self.log(None, EntryKind::Alert, text);
        }
    }

    /// Returns whether there was one.
    pub(super) fn end_incident(&mut self, agent: &str) -> bool {
        let (now, provider) = (self.now, self.state.providers.get_mut(agent));
        let ended = provider.and_then(|provider| provider.incident.take_if(|incident| incident.retry_at <= now));
        ended.inspect(|_| self.log(None, EntryKind::Project, format!("{agent} works again"))).is_some()
    }

    /// The provider has served this ticket's agent.
    pub(super) fn served(&mut self, id: &TicketId) {
        let record = self.edit(id);
        (record.spent.troubles, record.spent.suspect) = (0, false);
        let agent = record.agent.clone();
        if !agent.as_ref().is_some_and(|agent| self.end_incident(agent)) {
            return;
        }
        let troubled = self.records.values().filter(|record| record.spent.troubles > 0 && record.agent == agent);
        for id in troubled.map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.edit(&id).spent.suspect = true;
        }
    }

    pub(super) fn retry_providers(&mut self) {
        for incident in self.state.providers.values_mut().filter_map(|provider| provider.incident.as_mut()) {
            incident.retry_at = incident.retry_at.min(self.now);
        }
    }
}
