//! git's patch as files and lines, and what each part of a line is in its language.

use std::sync::LazyLock;

use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

/// A longer line is minified or generated, and would take the parser seconds.
const MAX_COLOURED_BYTES: usize = 400;
const MAX_COLOURED_LINES: usize = 5000;
/// Endings that have no grammar here, with the nearest that has.
const KIN: [(&str, &str); 8] = [
    ("ts", "js"),
    ("tsx", "js"),
    ("jsx", "js"),
    ("mjs", "js"),
    ("cjs", "js"),
    ("scss", "css"),
    ("vue", "html"),
    ("kt", "java"),
];
const SCOPES: [(&str, Token); 8] = [
    ("comment", Token::Comment),
    ("string", Token::Text),
    ("constant", Token::Constant),
    ("keyword.operator", Token::Plain),
    ("keyword", Token::Keyword),
    ("storage", Token::Keyword),
    ("entity.name", Token::Name),
    ("support", Token::Name),
];

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    Hunk,
    Context,
    Added,
    Removed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Plain,
    Comment,
    Text,
    Constant,
    Keyword,
    Name,
}

#[derive(Clone)]
pub struct DiffLine {
    pub kind: LineKind,
    /// In the new file or, for a line that was removed, in the old.
    pub number: u32,
    pub text: String,
    /// Each with its length in bytes. Empty until it has been coloured.
    pub tokens: Vec<(Token, usize)>,
}

#[derive(Clone, Default)]
pub struct DiffFile {
    pub path: String,
    pub lines: Vec<DiffLine>,
    pub added: usize,
    pub removed: usize,
}

pub fn parse(patch: &str) -> Vec<DiffFile> {
    let (mut files, mut old, mut new, mut in_hunk) = (Vec::<DiffFile>::new(), 0, 0, false);
    for text in patch.lines() {
        if let Some(names) = text.strip_prefix("diff --git ") {
            // Both names are the same, unless a later line says that it was renamed.
            let path = names[names.ceil_char_boundary(names.len() / 2)..].trim_matches([' ', '"']);
            files.push(DiffFile { path: path.trim_prefix("b/").into(), ..DiffFile::default() });
            in_hunk = false;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let (kind, number, text) = match text.split_at_checked(1) {
            Some(("@", _)) => {
                let start = |sign: char| {
                    text.split(sign).nth(1).and_then(|it| it.split([',', ' ']).next()?.parse::<u32>().ok())
                };
                (old, new, in_hunk) = (start('-').unwrap_or(0), start('+').unwrap_or(0), true);
                (LineKind::Hunk, new, text)
            }
            Some(("+", rest)) if in_hunk => (LineKind::Added, new, rest),
            Some(("-", rest)) if in_hunk => (LineKind::Removed, old, rest),
            Some((" ", rest)) if in_hunk => (LineKind::Context, new, rest),
            _ if ["--- ", "+++ ", "index ", "similarity ", "\\"].iter().any(|noise| text.starts_with(noise)) => {
                continue;
            }
            _ => {
                text.strip_prefix("rename to ").into_iter().for_each(|path| file.path = path.into());
                (LineKind::Hunk, 0, text)
            }
        };
        old += u32::from(matches!(kind, LineKind::Context | LineKind::Removed));
        new += u32::from(matches!(kind, LineKind::Context | LineKind::Added));
        (file.added, file.removed) =
            (file.added + usize::from(kind == LineKind::Added), file.removed + usize::from(kind == LineKind::Removed));
        file.lines.push(DiffLine { kind, number, text: text.replace('\t', "    "), tokens: Vec::new() });
    }
    files
}

/// It is slow, so it is done off the screen's thread, and only for a file that is opened.
pub fn colour(file: &mut DiffFile) {
    static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);
    let ending = file.path.rsplit(['.', '/']).next().unwrap_or_default();
    let Some(syntax) =
        SYNTAXES.find_syntax_by_extension(KIN.iter().find(|(own, _)| *own == ending).map_or(ending, |(_, kin)| kin))
    else {
        return;
    };
    let scopes: Vec<_> = SCOPES.iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, *token))).collect();
    let token = |scope: &Scope| scopes.iter().find(|(known, _)| known.is_prefix_of(*scope)).map(|(_, token)| *token);
    let mut state = (ParseState::new(syntax), ScopeStack::new());
    for line in file.lines.iter_mut().take(MAX_COLOURED_LINES).filter(|line| line.text.len() <= MAX_COLOURED_BYTES) {
        // A line that was removed must not leave a string or a comment open for those that replace it.
        let mut aside = (line.kind == LineKind::Removed).then(|| state.clone());
        let (parser, stack) = aside.as_mut().unwrap_or(&mut state);
        if line.kind == LineKind::Hunk {
            state = (ParseState::new(syntax), ScopeStack::new());
        } else if let Ok(steps) = parser.parse_line(&line.text, &SYNTAXES) {
            for (text, step) in ScopeRegionIterator::new(&steps, &line.text) {
                let _ = stack.apply(step);
                line.tokens.push((stack.as_slice().iter().rev().find_map(token).unwrap_or(Token::Plain), text.len()));
            }
        }
    }
}
