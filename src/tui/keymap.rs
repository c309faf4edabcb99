//! The table of actions, with the user's own keys and messages laid over it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::{Action, MESSAGES, TABLE};
use crate::model::{MachineSettings, StandingMessage, text::suggestion};

const MODIFIERS: [(KeyModifiers, &str); 3] =
    [(KeyModifiers::CONTROL, "Ctrl+"), (KeyModifiers::ALT, "Alt+"), (KeyModifiers::SUPER, "Super+")];
const NAMED: [&str; 15] = [
    "Space",
    "Enter",
    "Esc",
    "Tab",
    "BackTab",
    "Backspace",
    "Delete",
    "Home",
    "End",
    "PageUp",
    "PageDown",
    "Left",
    "Right",
    "Up",
    "Down",
];

pub struct Binding {
    pub action: Action,
    pub keys: Vec<String>,
    pub name: String,
    pub help: String,
}

pub struct Keymap {
    pub bindings: Vec<Binding>,
    pub messages: Vec<StandingMessage>,
    /// Conflicts and mistakes, each with how it was settled.
    pub problems: Vec<String>,
}

/// A key as the table names it.
pub fn key_name(key: KeyEvent) -> String {
    let prefix: String =
        MODIFIERS.into_iter().filter(|(held, _)| key.modifiers.contains(*held)).map(|(_, name)| name).collect();
    match key.code {
        KeyCode::Char(' ') => format!("{prefix}Space"),
        KeyCode::Char(c) => format!("{prefix}{c}"),
        KeyCode::F(number) => format!("{prefix}F{number}"),
        code => format!("{prefix}{code:?}"),
    }
}

/// `ctrl-X`, `Ctrl+x` and `CTRL+X` are one key.
fn spell(written: &str) -> Option<String> {
    let written = written.trim();
    let (held, key) = written
        .split_at(written.rmatch_indices(['+', '-']).map(|(at, _)| at + 1).find(|at| *at < written.len()).unwrap_or(0));
    let held = held.to_lowercase().replace('-', "+");
    let prefix: String =
        MODIFIERS.into_iter().map(|(_, name)| name).filter(|name| held.contains(&name.to_lowercase())).collect();
    let mut known = NAMED.into_iter().map(String::from).chain((1..=12).map(|number| format!("F{number}")));
    let key = match key.chars().count() {
        1 if prefix.starts_with("Ctrl") => key.to_lowercase(),
        1 => key.to_owned(),
        _ => known.find(|name| name.eq_ignore_ascii_case(key))?,
    };
    (prefix.len() == held.len()).then(|| prefix + &key)
}

impl Keymap {
    pub fn new(settings: &MachineSettings) -> Self {
        let shipped = MESSAGES.iter().filter(|(_, name, _)| settings.messages.iter().all(|own| own.name != *name));
        let shipped = shipped
            .map(|(key, name, text)| (*key, StandingMessage { key: None, name: (*name).into(), text: (*text).into() }));
        let (usual, messages): (Vec<_>, Vec<_>) = shipped
            .map(|(key, it)| (vec![key], it))
            .chain(settings.messages.iter().map(|own| (vec![], own.clone())))
            .unzip();
        let standing = messages
            .iter()
            .zip(usual)
            .enumerate()
            .map(|(at, (it, keys))| (Action::Standing(at), keys, it.name.clone(), format!("Send \"{}\"", it.text)));
        let rows = TABLE
            .iter()
            .map(|(action, keys, name, help)| (*action, keys.to_vec(), (*name).to_owned(), (*help).to_owned()))
            .chain(standing);
        let bindings = rows.map(|(action, keys, name, help)| Binding {
            action,
            keys: keys.into_iter().map(String::from).collect(),
            name,
            help,
        });
        let mut keymap = Self { bindings: bindings.collect(), messages, problems: Vec::new() };
        let of_messages = settings.messages.iter().map(|own| (own.name.clone(), own.key.iter().cloned().collect()));
        keymap.rebind(
            settings
                .keys
                .iter()
                .map(|(name, keys)| (name.replace(['_', '-'], " "), keys.list()))
                .chain(of_messages)
                .collect(),
        );
        keymap
    }

    fn rebind(&mut self, wishes: Vec<(String, Vec<String>)>) {
        let mut placed = Vec::new();
        for (name, keys) in wishes {
            match self.bindings.iter().rposition(|binding| {
                binding.name.replace(['_', '-'], " ").eq_ignore_ascii_case(&name.replace(['_', '-'], " "))
            }) {
                Some(at) => placed.push((at, keys)),
                None => {
                    let near = suggestion(&name, self.bindings.iter().map(|binding| &*binding.name));
                    self.problems.push(format!("[keys]: there is no action `{name}`{near}"));
                }
            }
        }
        placed.iter().for_each(|(at, _)| self.bindings[*at].keys.clear());
        for (at, written) in placed.iter().flat_map(|(at, keys)| keys.iter().map(move |key| (*at, key))) {
            let name = self.bindings[at].name.clone();
            let Some(key) = spell(written) else {
                self.problems
                    .push(format!("[keys]: {written:?}, for {name}, is no key such as \"x\", \"Ctrl+x\" or \"F5\""));
                continue;
            };
            if let Some(other) = self.bindings.iter().position(|binding| binding.keys.contains(&key)) {
                let loser = self.bindings[other].name.clone();
                if placed.iter().any(|(own, _)| *own == other) {
                    self.problems.push(format!(
                        "[keys]: {key} is set for both {loser} and {name}, and does {loser}. Change one"
                    ));
                    continue;
                }
                self.bindings[other].keys.retain(|theirs| *theirs != key);
                let left = self.bindings[other].keys.is_empty();
                self.problems.extend(left.then(|| {
                    format!("[keys]: {key} now does {name}, which leaves {loser} with no key. Give it one, or []")
                }));
            }
            self.bindings[at].keys.push(key);
        }
    }

    pub fn action(&self, key: KeyEvent) -> Option<Action> {
        let name = key_name(key);
        self.bindings.iter().find(|binding| binding.keys.contains(&name)).map(|binding| binding.action)
    }

    pub fn binding(&self, action: Action) -> Option<&Binding> {
        self.bindings.iter().find(|binding| binding.action == action)
    }

    /// For an action with no key, it is what to type into the palette.
    pub fn key(&self, action: Action) -> String {
        self.binding(action)
            .map_or_default(|binding| binding.keys.first().cloned().unwrap_or_else(|| format!(":{}", binding.name)))
    }
}
