//! Every gate of the work on its way to landing: as a view, as a side panel, and beside a diff.

use ratatui::{
    layout::{Constraint, Layout as Split, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Padding,
};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Target, cell, clip, elapsed, lines, one_line, panel};
use crate::{
    model::*,
    tui::{App, items::Item, layout::NARROW},
};

fn name(landing: &LandingView) -> String {
    landing.pull.as_ref().map_or(landing.id.clone(), |pull| format!("#{} {}", pull.number, landing.id))
}

fn shown(landing: &LandingView) -> impl Iterator<Item = &Gate> {
    landing.gates.iter().filter(|gate| gate.kind != GateKind::Setup || gate.verdict == Verdict::Failed)
}

/// Each gate with its note, and then the findings.
pub fn about(app: &App, landing: &LandingView) -> Vec<Line<'static>> {
    let gates =
        shown(landing).map(|gate| Line::styled(one_line(&gate.to_string()), app.theme.of_verdict(gate.verdict)));
    let findings = landing.findings.iter().rev().flat_map(|raised| {
        let is_past = raised.sent && landing.head.as_ref().is_some_and(|head| *head != raised.head);
        let style = match raised.finding.severity {
            _ if is_past => Style::new().dim(),
            Severity::Critical | Severity::High => app.theme.bad.into(),
            Severity::Medium | Severity::Low => Style::new(),
        };
        let text = format!("• {raised}{}", if is_past { " (on an earlier commit)" } else { "" });
        lines(&text).map(move |line| line.style(style))
    });
    gates.chain((!landing.findings.is_empty()).then(Line::default)).chain(findings).collect()
}

fn run_line(app: &App, Check { subject, gate, started, ended, .. }: &Check) -> Line<'static> {
    let (word, ink) = match gate.verdict {
        Verdict::Passed => ("✓ passed ", app.theme.good),
        Verdict::Failed => ("✗ failed ", app.theme.bad),
        _ => ("◐ running", app.theme.busy),
    };
    let rest = format!(" {} {}", elapsed(*started, ended.unwrap_or(app.now)), one_line(&gate.name));
    Line::from(vec![Span::styled(format!(" {word}"), ink), format!(" {subject}").into(), rest.dim()])
}

fn runs(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    for (place, view) in area.rows().zip(app.status.iter().flat_map(|status| &status.checks)) {
        canvas.put(clip(run_line(app, &view.check), place.width.into()), place);
    }
}

pub fn side_panel(canvas: &mut Canvas) {
    let (app, area) = (canvas.app, canvas.app.layout.gates);
    let Some(status) = app.status.as_ref().filter(|_| !area.is_empty()) else { return };
    let inside = canvas.boxed(panel("CI"), area);
    for (place, landing) in inside.rows().zip(&status.landings) {
        let glyphs = shown(landing)
            .map(|gate| Span::styled(gate.verdict.glyph().to_string(), app.theme.of_verdict(gate.verdict)));
        let next = shown(landing).find(|gate| !gate.is_open()).filter(|gate| gate.kind != GateKind::Approval);
        let word = next.map_or(landing.stage.to_string(), |gate| format!("{} {}", gate.label(), one_line(&gate.note)));
        let line = [format!(" {} ", name(landing)).into()]
            .into_iter()
            .chain(glyphs)
            .chain([format!(" {word}").dim()])
            .collect();
        canvas.row(line, place, false, Target::Select(Item::of_landing(landing)));
    }
    let used = status.landings.len().min(inside.height.into()) as u16;
    runs(canvas, Rect { y: inside.y + used, height: inside.height - used, ..inside });
    if status.landings.is_empty() && status.checks.is_empty() {
        canvas.put(clip(" nothing is being checked".dim().into(), inside.width.into()), inside);
    }
}

pub fn view(canvas: &mut Canvas) {
    let (app, layout) = (canvas.app, &canvas.app.layout);
    let title = app
        .status
        .as_ref()
        .and_then(|status| status.github.as_ref())
        .map_or("On the way to landing".into(), |it| format!("Pull requests on {it}"));
    let find = |item: &Item| app.landings().iter().find(|landing| Item::of_landing(landing) == *item);
    let Some(selected) = app.selected.as_ref().and_then(find) else {
        let [above, below] = Split::vertical([Constraint::Length(4), Constraint::Fill(1)]).areas(layout.body);
        canvas.empty(&title, "Nothing is. When an agent finishes, its checks, reviews and CI show here.", above);
        let inside = canvas.boxed(panel("Latest checks"), below);
        return runs(canvas, inside);
    };
    let (inside, wide) = (canvas.boxed(panel(&title), layout.main), layout.body.width >= NARROW);
    let width = app.landings().iter().map(|landing| name(landing).width()).max().unwrap_or(0).min(28) + 1;
    canvas.list(inside, |item| {
        let Some(landing) = find(item) else { return Line::default() };
        let stage = Span::styled(
            cell(&format!(" {} {}", landing.stage.glyph(), landing.stage), 14),
            app.theme.of(landing.stage),
        );
        let title = wide.then(|| Span::raw(cell(&landing.title, usize::from(inside.width / 4).min(48)) + " "));
        let gates = shown(landing).map(|gate| {
            Span::styled(format!(" {} {} ", gate.verdict.glyph(), gate.label()), app.theme.of_verdict(gate.verdict))
        });
        [stage, cell(&name(landing), width).bold()].into_iter().chain(title).chain(gates).collect()
    });
    let [left, right] =
        Split::horizontal([Constraint::Fill(1), Constraint::Length(if wide { 44 } else { 0 })]).areas(layout.detail);
    let facts = [
        selected.head.as_ref().map(|head| format!("at {}", head.short())),
        selected.stat.map(|it| it.to_string()),
        selected.pull.as_ref().map(|it| it.url.clone()),
    ];
    let facts = Line::from(one_line(&facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))).dim();
    let inside = canvas
        .boxed(panel(format!("{} {}", selected.id, selected.title).trim_end()).padding(Padding::horizontal(1)), left);
    canvas.prose([facts].into_iter().chain(about(app, selected)).collect::<Vec<_>>(), inside, app.scroll);
    let inside = canvas.boxed(panel("Latest checks"), right);
    runs(canvas, inside);
}
