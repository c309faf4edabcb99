//! All projects at once, and the first sight of a repository that is none yet.

use ratatui::{
    layout::Rect,
    style::Stylize,
    text::{Line, Span, Text},
};

use super::{Canvas, Target, cell, elapsed, inbox, one_line, panel};
use crate::{
    api::Survey,
    model::{Status, TicketStatus},
    tui::{App, actions::Action, items::Item},
};

fn rows(app: &App, status: &Status, most: usize) -> Vec<Line<'static>> {
    let spend = status.spend.short().map_or_default(|spend| format!(", {spend}"));
    let top = Line::from(vec![
        format!(" {}{spend}", one_line(&status.headline())).bold(),
        format!("  {}", one_line(&status.root)).dim(),
    ]);
    let decisions = status.inbox.iter().map(|decision| Line::from(vec!["   ".into(), inbox::heading(app, decision)]));
    let at_work = status.tickets.iter().filter(|it| it.status == TicketStatus::Running && it.stage.glyph() != '◆').map(
        |ticket| {
            let time = ticket.started.map_or_default(|started| elapsed(started, app.now));
            let stage = Span::styled(
                cell(&format!("   {} {}", ticket.stage.glyph(), ticket.stage), 16),
                app.theme.of(ticket.stage),
            );
            Line::from(vec![stage, cell(&time, 6).dim(), format!("{} {}", ticket.id, one_line(&ticket.title)).into()])
        },
    );
    let mut below: Vec<_> = decisions.chain(at_work).collect();
    if below.len() > most {
        let more = below.len() + 1 - most.max(1);
        below.splice(most.saturating_sub(1).., [Line::from(format!("   and {more} more")).dim()]);
    }
    [top].into_iter().chain(below).chain([Line::default()]).collect()
}

pub fn view(canvas: &mut Canvas) {
    let app = canvas.app;
    let mut inside = canvas.boxed(panel("Projects"), app.layout.main);
    if app.status.is_none() && app.survey.is_none() {
        let text = " This folder is no project. To make one, run swarmdeck in a git repository.";
        canvas.prose(text.dim(), Rect { height: inside.height.min(2), ..inside }, 0);
        inside = Rect { y: inside.y + 2, height: inside.height.saturating_sub(2), ..inside };
    }
    let (most, mut all) = ((usize::from(inside.height) / app.items.len().max(2)).saturating_sub(2).max(2), Vec::new());
    for item in &app.items {
        let status = app.overview.iter().find(|status| matches!(item, Item::Project(root) if *root == status.root));
        let demo =
            || vec![Line::from(vec![" Try the demo".bold(), "  scripted agents on a throwaway repository".dim()])];
        all.extend(
            status
                .map_or_else(demo, |status| rows(app, status, most))
                .into_iter()
                .enumerate()
                .map(|(at, line)| (item, at == 0, line)),
        );
    }
    let is_selected = |(item, is_top, _): &(&Item, bool, Line)| *is_top && app.selected.as_ref() == Some(item);
    let skip = super::first_shown(all.iter().position(is_selected).unwrap_or(0), all.len(), inside.height.into());
    for (place, row) in inside.rows().zip(all.into_iter().skip(skip)) {
        canvas.row(row.2.clone(), place, is_selected(&row), Target::Select(row.0.clone()));
    }
}

pub fn welcome(canvas: &Canvas, survey: &Survey) -> Text<'static> {
    let theme = &canvas.app.theme;
    let fact = |name: &str, value: Option<String>, lacking: &str| match value {
        Some(value) => Line::from(vec![Span::styled(format!("✓ {name:<8}"), theme.good), one_line(&value).into()]),
        None => Line::from(vec![Span::styled(format!("– {name:<8}"), theme.attention), lacking.to_owned().into()]),
    };
    let agents = Some(survey.agents.join(", ")).filter(|agents| !agents.is_empty());
    let mut text = Text::from(vec![
        Line::from("swarmdeck runs coding agents from tickets to merged code.").bold(),
        Line::from(format!("{} is not set up yet. This was found:", one_line(&survey.root.to_string_lossy()))),
        Line::default(),
        fact("agents", agents, "none. Install Codex, Claude Code, Gemini CLI or opencode"),
        fact(
            "base",
            survey.obstacle.is_none().then(|| survey.base.clone()),
            &one_line(survey.obstacle.as_deref().unwrap_or_default()),
        ),
        fact("verify", survey.verify.clone(), "no tests were found, so work will land unchecked"),
    ]);
    text.extend(survey.setup.clone().map(|setup| fact("setup", Some(setup), "")));
    let next = canvas.advice(
        "{} writes that to .swarm/config.toml, and asks for your first ticket. Nothing runs until you start it.",
        &[Action::Open],
    );
    text.extend([
        Line::default(),
        next,
        canvas.advice("{} and Enter shows a swarm of scripted agents first.", &[Action::Demo]),
    ]);
    text
}
