//! `status`, `dispatch`, `inbox`, `diff` and the dry run.

use color_eyre::Result;

use super::output::{Output, as_diff};
use crate::{
    api::{Client, Request},
    model::{text::table, *},
    system::environment,
};

fn headline(status: &Status) -> String {
    let line = status.headline() + "\n";
    let spend = (status.spend.tokens > 0).then(|| format!("spent: {}; today: {}\n", status.spend, status.spend_today));
    let quotas = status.quotas.iter().map(|(agent, quota)| {
        let resets = quota.resets.to_zoned_datetime(jiff::tz::TimeZone::system());
        format!("{agent}: {:.0}% of its plan used, resets {}\n", quota.used_percent, resets.strftime("%a %H:%M"))
    });
    line + &spend.into_iter().chain(quotas).collect::<String>()
        + &status.problems.iter().map(|problem| format!("warning: {problem}\n")).collect::<String>()
}

pub fn summary(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call(Request::Status)?, headline)
}

pub fn status(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call(Request::Status)?, |status: &Status| {
        let mut text = headline(status);
        for phase in status.tickets.chunk_by(|a, b| a.phase == b.phase) {
            let row = |ticket: &TicketView| {
                let title = ticket.title.chars().take(40).collect();
                [format!("{} {}", ticket.stage.glyph(), ticket.id), ticket.stage.to_string(), title, ticket.detail()]
            };
            text += &format!("\nPhase {}\n{}", phase[0].phase, table(&phase.iter().map(row).collect::<Vec<_>>()));
        }
        text.extend(status.collisions.iter().map(|collision| format!("\n{collision}\n")));
        match status.inbox.len() {
            _ if status.tickets.is_empty() => text + "No tickets yet. Add one with `swarmdeck add \"what to build\"`.",
            0 => text,
            count => format!("{text}\n{count} in your inbox: `swarmdeck inbox`"),
        }
    })
}

fn waiting_table(heading: &str, waiting: &[Waiting]) -> String {
    let rows: Vec<_> = waiting.iter().map(|waiting| [waiting.id.to_string(), waiting.reason.clone()]).collect();
    if rows.is_empty() { String::new() } else { format!("{heading}\n{}", table(&rows)) }
}

fn names(ids: &[TicketId]) -> String {
    ids.iter().map(TicketId::as_str).collect::<Vec<_>>().join(", ")
}

pub fn dispatch(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call(Request::Dispatch)?, |dispatch: &Dispatch| {
        let ready = match dispatch.ready.as_slice() {
            [] => "Nothing can start now.".to_owned(),
            ready => format!("Can start on `swarmdeck start`: {}", names(ready)),
        };
        format!("{}\n{ready}\n{}", dispatch.signal, waiting_table("Cannot start:", &dispatch.waiting))
    })
}

pub fn forecast(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call(Request::Forecast { environment: environment() })?, |forecast: &Forecast| {
        let step = |step: &ForecastStep| match step {
            ForecastStep::Finish(ids) => ["finish".to_owned(), names(ids)],
            ForecastStep::Start(ids) => ["start".to_owned(), names(ids)],
            ForecastStep::Gate(phase) => ["wait".to_owned(), format!("for your approval of phase {phase}")],
        };
        let steps = table(&forecast.steps.iter().map(step).collect::<Vec<_>>());
        let plan = if steps.is_empty() {
            "Nothing would start.\n".into()
        } else {
            format!("If every ticket passes, a run would:\n{steps}")
        };
        format!(
            "{plan}{}This was a dry run, and changed nothing.",
            waiting_table("Would not start:", &forecast.waiting)
        )
    })
}

pub fn inbox(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call::<Status>(Request::Status)?.inbox, |inbox| match inbox.as_slice() {
        [] => "Nothing needs you.".into(),
        inbox => inbox.iter().map(decision).collect::<Vec<_>>().join("\n"),
    })
}

pub fn decision(decision: &Decision) -> String {
    let command = |choice: &Choice| {
        let subject = match (&decision.subject, choice) {
            (_, Choice::Start) | (Subject::Phase(_), Choice::Approve | Choice::Reject) => String::new(),
            _ => format!(" {}", shlex::try_quote(&decision.id).unwrap_or_default()),
        };
        let text = if matches!(choice, Choice::Reject | Choice::Send) { " TEXT" } else { "" };
        format!("swarmdeck {choice}{subject}{text}")
    };
    let commit = decision.commit.as_ref().map_or_default(|sha| format!(" at {}", sha.short()));
    let evidence: String = decision.evidence.lines().map(|line| format!("    {line}\n")).collect();
    let choices: Vec<_> = decision.choices.iter().map(command).collect();
    let link: String = decision.link.iter().map(|url| format!("    {url}\n")).collect();
    format!("{} {}{commit}\n{evidence}{link}  {}\n", decision.id, decision.title, choices.join("  |  "))
}

pub fn gates(client: &Client, out: Output, id: Option<String>) -> Result<()> {
    let mut landings = client.call::<Status>(Request::Status)?.landings;
    landings.retain(|landing| id.as_ref().is_none_or(|id| landing.id.to_lowercase() == id.to_lowercase()));
    let describe = |landing: &LandingView| {
        let head = landing.head.as_ref().map_or_default(|head| format!(" at {}", head.short()));
        let lines = landing.pull.iter().map(|pull| pull.url.clone()).chain(landing.gates.iter().map(Gate::to_string));
        let lines = lines.chain(
            landing.findings.iter().map(|raised| format!("{raised}{}", if raised.sent { " (sent)" } else { "" })),
        );
        let lines: String = lines.map(|line| format!("    {}\n", line.replace('\n', "\n      "))).collect();
        format!("{} {}{head}  {}\n{lines}", landing.id, landing.stage, landing.title)
    };
    out.print(&landings, |landings| match landings.as_slice() {
        [] => format!(
            "{} on its way to landing. `swarmdeck status` shows the rest.",
            id.map_or("No work is".into(), |id| format!("{id} is not"))
        ),
        landings => landings.iter().map(describe).collect::<Vec<_>>().join("\n"),
    })
}

pub fn diff(client: &Client, out: Output, subject: Option<String>) -> Result<()> {
    let diff: String = client.call(Request::Diff { subject })?;
    out.print_in(as_diff, &serde_json::json!({"diff": diff}), |_| diff.clone())
}

pub fn spend(client: &Client, out: Output) -> Result<()> {
    let status: Status = client.call(Request::Status)?;
    let mut rows = vec![["ticket", "attempt", "model", "input", "cached", "output", "estimate"].map(String::from)];
    let mut lines = Vec::new();
    for (id, Usage { attempt, model, tokens, dollars, .. }) in
        status.tickets.iter().flat_map(|ticket| ticket.usage.iter().map(|usage| (&ticket.id, usage)))
    {
        let cost = dollars.map_or("unknown".into(), |dollars| format!("${dollars:.2}"));
        let [input, cached, output] =
            [tokens.input + tokens.cache_write, tokens.cache_read, tokens.output].map(|count| count.to_string());
        rows.push([id.to_string(), attempt.to_string(), model.clone(), input, cached, output, cost]);
        lines.push(
            serde_json::json!({"ticket": id, "attempt": attempt, "model": model, "tokens": tokens, "dollars": dollars}),
        );
    }
    out.print(&lines, |_| {
        format!("{}{} in all. Dollars are estimates at the prices that you have set.", table(&rows), status.spend)
    })
}
