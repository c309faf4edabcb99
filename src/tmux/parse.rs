//! tmux's command line: commands split by `;`, each with `getopt` flags. All are checked before any runs.

use color_eyre::{
    Result,
    eyre::{bail, eyre},
};

use super::{Tmux, VERBS};

pub struct Call {
    pub name: &'static str,
    pub action: fn(&mut Tmux, &Call) -> Result<()>,
    flags: Vec<(char, String)>,
    pub arguments: Vec<String>,
}

impl Call {
    pub fn values(&self, flag: char) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |(known, _)| *known == flag).map(|(_, value)| value.as_str())
    }

    pub fn value(&self, flag: char) -> Option<&str> {
        self.values(flag).last()
    }

    pub fn has(&self, flag: char) -> bool {
        self.value(flag).is_some()
    }

    /// The one argument of a command that takes at most one.
    pub fn argument(&self) -> Result<Option<&str>> {
        match self.arguments.as_slice() {
            [_, _, ..] => bail!("command {}: too many arguments (need at most 1)", self.name),
            arguments => Ok(arguments.first().map(String::as_str)),
        }
    }
}

pub fn calls(words: &[String]) -> Result<Vec<Call>> {
    let mut commands = vec![Vec::new()];
    for word in words {
        let (text, ends) = match word.strip_suffix(';') {
            Some(text) if text.ends_with('\\') => (format!("{};", &text[..text.len() - 1]), false),
            Some(text) => (text.to_owned(), true),
            None => (word.clone(), false),
        };
        commands
            .last_mut()
            .into_iter()
            .filter(|_| !ends || !text.is_empty())
            .for_each(|command| command.push(text.clone()));
        commands.extend(ends.then(Vec::new));
    }
    if words.is_empty() {
        commands = vec![vec!["new-session".to_owned()]];
    }
    commands.iter().filter_map(|command| command.split_first()).map(|(verb, rest)| call(verb, rest)).collect()
}

fn call(verb: &str, words: &[String]) -> Result<Call> {
    // Any start of a name will do, as long as tmux has no other command that starts so.
    let unique_in_tmux =
        |name: &str| verb.len() > name.find('-').unwrap_or(0) + 1 || ["attach-session", "has-session"].contains(&name);
    let found = VERBS.iter().find(|(name, alias, ..)| {
        !verb.is_empty() && (verb == *alias || (name.starts_with(verb) && unique_in_tmux(name)))
    });
    let Some(&(name, _, known_flags, action)) = found else {
        let all: Vec<_> = VERBS.iter().map(|verb| verb.0).collect();
        let what = if verb.starts_with('-') { "option" } else { "command" };
        bail!("swarmdeck does not have tmux's {what} {verb}. It has -V, {}", all.join(", "));
    };
    let (mut flags, mut words) = (Vec::new(), words.iter().peekable());
    while let Some(word) = words.next_if(|word| word.starts_with('-') && word.len() > 1).filter(|word| *word != "--") {
        for (at, flag) in word.char_indices().skip(1) {
            let Some(position) = known_flags.find(flag).filter(|_| flag != ':') else {
                bail!("command {name}: unknown flag -{flag}")
            };
            if !known_flags[position + 1..].starts_with(':') {
                flags.push((flag, String::new()));
                continue;
            }
            let value =
                Some(&word[at + 1..]).filter(|rest| !rest.is_empty()).or_else(|| words.next().map(String::as_str));
            flags.push((flag, value.ok_or_else(|| eyre!("command {name}: -{flag} expects an argument"))?.to_owned()));
            break;
        }
    }
    let arguments: Vec<_> = words.cloned().collect();
    if !arguments.is_empty()
        && !["new-session", "send-keys", "display-message", "load-buffer", "set-buffer"].contains(&name)
    {
        bail!("command {name}: too many arguments (need at most 0)");
    }
    Ok(Call { name, action, flags, arguments })
}
