//! Answering decisions, and overruling the watchdog.

use crate::{
    api::Request,
    model::*,
    pane::Pane,
    tui::{
        App,
        actions::Action,
        items::Item,
        overlay::{Form, Overlay},
    },
};

impl App {
    pub(super) fn next_decision(&mut self) {
        let shown = self.decision_shown().map(Item::of);
        let next =
            self.inbox().iter().position(|decision| Some(Item::of(decision)) == shown).map_or(0, |last| last + 1);
        let decision = self.inbox()[next % self.inbox().len()].clone();
        if let Some(Item::Decision(..)) = self.selected {
            return self.select(Item::of(&decision));
        }
        self.selected = decision.subject.ticket().cloned().map(Item::Ticket).or(self.selected.take());
        self.overlays = vec![Overlay::Decision(Box::new(decision), 0)];
    }

    pub(super) fn choose(&mut self, choice: Choice) {
        let decided =
            self.decision_for(Action::Choose(choice)).map(|(it, choice)| (it.id.clone(), it.commit.clone(), choice));
        if let (Choice::Stop, Some(Item::Pane(label)), None) = (choice, self.selected.clone(), &decided) {
            let pane = Pane::new(self.client.home(), &label.key);
            let close = move |_: &mut Self| drop(std::thread::spawn(move || pane.end()));
            return self
                .overlays
                .push(Overlay::confirm(format!("Close {} and end all that runs in it?", label.name), close));
        }
        let own = match choice {
            Choice::Approve if self.selected_draft().is_some() => Choice::Accept,
            Choice::Reject if self.selected_draft().is_some() => Choice::Discard,
            choice => choice,
        };
        let Some((subject, commit, choice)) =
            decided.or(self.selected_ticket().map(|ticket| (ticket.id.to_string(), None, own)))
        else {
            return;
        };
        let at = commit.as_ref().map_or_default(|commit| format!(" at {}", commit.short()));
        let question = match choice {
            Choice::Approve => format!(
                "Approve {subject}{at}?{}",
                self.decision_for(Action::Choose(choice)).map_or_default(|(it, _)| format!(" It {}.", it.title))
            ),
            Choice::Retry => format!("Retry {subject}?"),
            Choice::Stop => format!("Stop {subject}? Its work is saved."),
            Choice::Skip => format!("Skip {subject}? Its dependents go ahead without it."),
            Choice::Done => format!("Mark {subject} done? Nothing is merged."),
            Choice::Accept => format!("Let {subject} run?"),
            Choice::Discard => format!("Discard {subject}? Its file moves to .swarm/discarded."),
            _ => return self.reject(subject, ""),
        };
        self.overlays.push(Overlay::confirm(question, move |app| match choice.answer(commit.as_ref()) {
            Some(answer) => app.answer(subject, answer),
            None => app.settle_drafts(vec![subject], choice),
        }));
    }

    /// What was typed comes back if it cannot be sent.
    pub(super) fn reject(&mut self, subject: String, draft: &str) {
        let form = Form::prompt(format!("Reject {subject}: what should change?"), draft, |app, text| {
            app.close_decisions();
            app.ask_or(
                Request::Answer { subject: Some(subject.clone()), answer: Answer::Reject(text.clone()) },
                move |app, reply| {
                    (reply.is_err() && app.is_free()).then(|| app.reject(subject, &text));
                    app.or_say(reply, Self::tell_outcome);
                },
            );
        });
        form.open(self);
    }

    fn close_decisions(&mut self) {
        self.overlays.retain(|overlay| !matches!(overlay, Overlay::Decision(..) | Overlay::Review(_)));
    }

    fn answer(&mut self, subject: String, answer: Answer) {
        self.close_decisions();
        self.ask(Request::Answer { subject: Some(subject), answer }, Self::tell_outcome);
    }

    fn tell_outcome(&mut self, entries: Vec<Entry>) {
        entries
            .iter()
            .rfind(|entry| entry.kind != EntryKind::Saved)
            .or(entries.last())
            .into_iter()
            .for_each(|entry| self.say(entry.to_string()));
    }

    fn settle_drafts(&mut self, ids: Vec<String>, choice: Choice) {
        self.close_decisions();
        let request = if choice == Choice::Accept { Request::Accept { ids } } else { Request::Discard { ids } };
        self.ask(request, move |app, ids: Vec<TicketId>| app.say(format!("{choice}ed {}", text::list(ids))));
    }

    /// Only those that were there when the question was put.
    pub(super) fn accept_all(&mut self) {
        let ids: Vec<_> =
            self.inbox().iter().filter(|it| it.kind == DecisionKind::Draft).map(|it| it.id.clone()).collect();
        self.overlays.push(Overlay::confirm(format!("Let {} run?", text::list(&ids)), |app| {
            app.settle_drafts(ids, Choice::Accept)
        }));
    }

    pub(super) fn overrule(&mut self, answer: Answer, question: &str) {
        let Some(id) = self.selected_ticket().map(|ticket| ticket.id.to_string()) else { return };
        self.overlays.push(Overlay::confirm(format!("{question} {id}?"), |app| app.answer(id, answer)));
    }
}
