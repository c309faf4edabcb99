//! Trouble that is a provider's and no ticket's: one hold, one alert, and one agent at a time to try again.

use std::time::Duration;

use jiff::Timestamp;

use super::{Swarm, lifecycle::gist};
use crate::model::*;

const LONGEST_RETRY: Duration = Duration::from_mins(30);

impl Swarm {
    /// The agent that a ticket asks for.
    pub(super) fn own_agent<'a>(&'a self, ticket: &'a Ticket) -> Option<&'a AgentLabel> {
        let named = |name: &String| self.state.agents.iter().find(|agent| agent.name.eq_ignore_ascii_case(name));
        ticket.agent.as_ref().map_or(self.state.agents.first(), named)
    }

    /// The agent that may start for this ticket now, or why none may. None leaves the choice to the ticket and the config.
    pub(super) fn choose_agent(&self, ticket: &Ticket, starting: &[&str]) -> Result<Option<&AgentLabel>, Hold> {
        let find = |name: &str| self.state.agents.iter().find(|agent| agent.name.eq_ignore_ascii_case(name));
        let Some(own) = self.own_agent(ticket).and_then(|own| find(&own.name)) else { return Ok(None) };
        let Some(hold) = self.provider_hold(own, starting) else { return Ok(Some(own)) };
        let fallback =
            self.commands().fallback.as_deref().and_then(find).filter(|_| !matches!(hold, Hold::FirstAgent(_)));
        fallback.filter(|fallback| self.provider_hold(fallback, starting).is_none()).map(Some).ok_or(hold)
    }

    /// `starting` has the agent of each ticket that is being started or is at work.
    fn provider_hold(&self, agent: &AgentLabel, starting: &[&str]) -> Option<Hold> {
        let (name, provider) = (agent.name.clone(), self.state.providers.get(&agent.name));
        let one_is_out = starting.contains(&name.as_str());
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
        let (now, first_retry) = (self.now, self.limits().provider_retry);
        let agent = self.records[id].agent.clone().unwrap_or_default();
        let Some(provider) = self.provider_of(id) else { return };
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
        // A request that the provider always refuses is this ticket's alone, and must not hold the others for ever.
        let spent = &mut self.edit(id).spent;
        spent.troubles += u32::from(trouble == Trouble::Outage);
        self.suspend(id, "The work was interrupted, through no fault of yours.".into());
    }

    /// The provider has served this ticket's agent.
    pub(super) fn served(&mut self, id: &TicketId) {
        let now = self.now;
        self.edit(id).spent.troubles = 0;
        let Some(provider) = self.provider_of(id) else { return };
        if provider.incident.take_if(|incident| incident.retry_at <= now).is_some() {
            self.log(
                None,
                EntryKind::Project,
                format!("{} works again", self.records[id].agent.as_deref().unwrap_or_default()),
            );
            self.blame_the_rest(id);
        }
    }

    /// The provider works, so a ticket that met an error three times in a row has one of its own.
    fn blame_the_rest(&mut self, served: &TicketId) {
        let own_error = |record: &&Record| {
            record.spent.troubles >= 3
                && record.agent == self.records[served].agent
                && matches!(record.stage, Stage::Waiting(_))
        };
        for id in self.records.values().filter(own_error).map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.edit(&id).spent.troubles = 0;
            self.spend_attempt(&id, "Its turns kept ending in an error that other agents do not get.".into());
        }
    }

    pub(super) fn retry_providers(&mut self) {
        for incident in self.state.providers.values_mut().filter_map(|provider| provider.incident.as_mut()) {
            incident.retry_at = incident.retry_at.min(self.now);
        }
    }
}
