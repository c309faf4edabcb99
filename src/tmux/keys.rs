//! `send-keys`.

use color_eyre::Result;
use terminput::{KeyCode, KeyEvent, KeyModifiers};

use super::{Call, Tmux};
use crate::terminal::Input;

pub fn send(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let input =
        |word: &String| key(word).filter(|_| !call.has('l')).map_or_else(|| Input::Text(word.clone()), Input::Key);
    Ok(tmux.pane(call)?.script(call.arguments.iter().map(input).collect())?)
}

/// None for a word that is no key's name, and so is text.
fn key(mut word: &str) -> Option<KeyEvent> {
    let mut modifiers = KeyModifiers::NONE;
    if let Some(rest) = word.strip_prefix('^').filter(|rest| rest.chars().count() == 1) {
        (word, modifiers) = (rest, KeyModifiers::CTRL);
    }
    while let Some((prefix, rest)) =
        word.split_at_checked(2).filter(|(prefix, rest)| prefix.ends_with('-') && !rest.is_empty())
    {
        modifiers |= match prefix {
            "C-" | "c-" => KeyModifiers::CTRL,
            "M-" | "m-" => KeyModifiers::ALT,
            "S-" | "s-" => KeyModifiers::SHIFT,
            _ => return None,
        };
        word = rest;
    }
    let name = word.to_lowercase();
    let code = match name.as_str() {
        // Scripts write these for the keys whose bytes they are.
        "m" if modifiers == KeyModifiers::CTRL => return Some(KeyCode::Enter.into()),
        "i" if modifiers == KeyModifiers::CTRL => return Some(KeyCode::Tab.into()),
        "[" if modifiers == KeyModifiers::CTRL => return Some(KeyCode::Esc.into()),
        "btab" => return Some(KeyEvent::new(KeyCode::Tab).modifiers(modifiers | KeyModifiers::SHIFT)),
        "enter" | "kpenter" => KeyCode::Enter,
        "escape" => KeyCode::Esc,
        "tab" => KeyCode::Tab,
        "space" => KeyCode::Char(' '),
        "bspace" => KeyCode::Backspace,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "ic" | "insert" => KeyCode::Insert,
        "dc" | "delete" => KeyCode::Delete,
        "ppage" | "pageup" | "pgup" => KeyCode::PageUp,
        "npage" | "pagedown" | "pgdn" => KeyCode::PageDown,
        _ if word.chars().count() == 1 && !modifiers.is_empty() => {
            KeyCode::Char(if modifiers.contains(KeyModifiers::CTRL) { &name } else { word }.chars().next()?)
        }
        _ => KeyCode::F((1..=12).find(|number| name == format!("f{number}"))?),
    };
    Some(KeyEvent::new(code).modifiers(modifiers))
}
