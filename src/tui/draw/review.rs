//! A diff, beside its files, its gates and its findings.

use ratatui::{
    layout::{Constraint, Layout as Split, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Clear, Paragraph},
};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Target, cell, first_shown, gates, one_line, panel};
use crate::tui::{
    App,
    layout::NARROW,
    overlay::{DiffFile, LineKind, Review, Row, Token},
};

pub fn draw(canvas: &mut Canvas, review: &Review) {
    let (app, [side, main]) = (canvas.app, canvas.app.layout.review_areas());
    canvas.put(Clear, app.layout.body);
    let landing = app.landings().iter().find(|landing| landing.subject == review.subject);
    let [files, about] = match (landing, app.layout.body.width >= NARROW) {
        (None, _) => [side, Rect::default()],
        (_, true) => Split::vertical([
            Constraint::Length((review.files.len().min(500) as u16 + 2).min(side.height / 2)),
            Constraint::Fill(1),
        ])
        .areas(side),
        (_, false) => Split::horizontal([Constraint::Fill(1); 2]).areas(side),
    };
    let inside = canvas.boxed(
        panel(&format!("{}: {}", review.subject, crate::model::text::counted(review.files.len(), "file"))),
        files,
    );
    for (place, (at, file)) in inside.rows().zip(review.files.iter().enumerate().skip(first_shown(
        review.file,
        review.files.len(),
        inside.height.into(),
    ))) {
        canvas.row(file_row(app, file, place.width.into()), place, at == review.file, Target::Row(Row::File(at)));
    }
    if let Some(landing) = landing {
        let inside = canvas.boxed(panel("Gates"), about);
        canvas.prose(gates::about(app, landing), inside, 0);
    }
    let file = &review.files[review.file];
    let position =
        Line::from(format!(" {}/{} ", (review.cursor + 1).min(file.lines.len()), file.lines.len())).right_aligned();
    let inside = canvas.boxed(panel(&file.path).border_style(app.theme.accent).title_bottom(position), main);
    let findings: Vec<_> = landing
        .iter()
        .flat_map(|it| it.findings.iter().filter(|raised| Some(&raised.head) == it.head.as_ref()))
        .collect();
    for (place, (at, line)) in inside.rows().zip(file.lines.iter().enumerate().skip(review.top)) {
        let (sign, ink, ground) = match line.kind {
            LineKind::Added => ('+', app.theme.good.into(), app.theme.added),
            LineKind::Removed => ('-', app.theme.bad.into(), app.theme.removed),
            LineKind::Hunk | LineKind::Context => (' ', Style::new().dim(), None),
        };
        let number = if line.kind == LineKind::Hunk { String::new() } else { line.number.to_string() };
        let gutter = Span::styled(
            format!("{}{number:>5} {sign}", if at == review.cursor { '›' } else { ' ' }),
            if at == review.cursor { ink.not_dim().reversed() } else { ink },
        );
        let mut rest = line.text.as_str();
        let mut spans: Vec<_> = line
            .tokens
            .iter()
            .map(|(token, length)| {
                let (text, after) = rest.split_at_checked(*length).unwrap_or((rest, ""));
                rest = after;
                Span::styled(text, style_of(app, *token))
            })
            .collect();
        // With no colours of its language, a line has the colour of its sign.
        spans.push(Span::styled(rest, if line.kind == LineKind::Context { Style::new() } else { ink }));
        let is_here = |raised: &&&crate::model::Raised| {
            raised.finding.path.as_ref() == Some(&file.path)
                && raised.finding.line == Some(line.number)
                && matches!(line.kind, LineKind::Added | LineKind::Context)
        };
        spans.extend(findings.iter().filter(is_here).map(|it| {
            Span::styled(format!("  ◆ {}: {}", it.reviewer, one_line(&it.finding.text)), app.theme.attention)
        }));
        let comments = review.comments.iter().filter(|(file, line, _)| (*file, *line) == (review.file, at));
        spans.extend(
            comments.map(|(.., text)| Span::styled(format!("  ✎ {}", one_line(text)), app.theme.accent).italic()),
        );
        let mut style = ground.map_or(Style::new(), |ground| Style::new().bg(ground.0));
        style = if line.kind == LineKind::Removed && ground.is_none() && !line.tokens.is_empty() {
            style.dim()
        } else {
            style
        };
        let [left, right] = Split::horizontal([Constraint::Length(8), Constraint::Fill(1)]).areas(place);
        canvas.put(gutter, left);
        canvas.put(Paragraph::new(Line::from(spans)).style(style).scroll((0, review.left)), right);
        canvas.targets.push((place, Target::Row(Row::Entry(at))));
    }
}

/// A path that is too long loses its start.
fn file_row(app: &App, file: &DiffFile, width: usize) -> Line<'static> {
    let (added, removed) = (format!(" +{}", file.added), format!(" -{} ", file.removed));
    let (room, mut path) = (width.saturating_sub(added.len() + removed.len() + 1), file.path.as_str());
    while let Some((_, shorter)) = path.split_once('/').filter(|_| path.width() + 2 > room) {
        path = shorter;
    }
    let name = if path.len() < file.path.len() { format!("…/{path}") } else { path.to_owned() };
    Line::from(vec![
        format!(" {}", cell(&name, room)).into(),
        Span::styled(added, app.theme.good),
        Span::styled(removed, app.theme.bad),
    ])
}

fn style_of(app: &App, token: Token) -> Style {
    match token {
        Token::Plain => Style::new(),
        Token::Comment => Style::new().dim().italic(),
        Token::Text => app.theme.attention.into(),
        Token::Constant => app.theme.accent.into(),
        Token::Keyword => app.theme.typing.into(),
        Token::Name => app.theme.busy.into(),
    }
}
