//! Finds an agent and builds its command line.

use std::path::{Path, PathBuf};

use color_eyre::{
    Result,
    eyre::{OptionExt, bail, eyre},
};

use crate::{
    assets::{self, PRESETS},
    model::{AgentSpec, Commands, text::suggestion},
    system::{Environment, Home, IS_LINUX},
};

/// Linux refuses an argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 120 << 10;

/// An agent whose program exists.
pub struct Agent {
    pub name: String,
    pub spec: AgentSpec,
    program: PathBuf,
}

/// What the placeholders in a command stand for.
pub struct Invocation<'a> {
    pub ticket: &'a str,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub model: Option<&'a str>,
    pub repo: &'a Path,
    pub git_dir: &'a Path,
}

impl Agent {
    /// The project's own table of that name goes before a preset.
    pub fn spec(home: &Home, commands: &Commands, name: &str) -> Result<AgentSpec> {
        let preset = || {
            if name.contains('/') {
                Ok(None)
            } else {
                assets::toml(home, &format!("agents/{}.toml", name.to_lowercase()))
            }
        };
        let own = commands.agents.get(name).or_else(|| {
            commands.agents.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|found| found.1)
        });
        own.cloned().map_or_else(preset, |spec| Ok(Some(spec)))?.ok_or_else(|| {
            let near = suggestion(name, PRESETS.into_iter().chain(commands.agents.keys().map(String::as_str)));
            eyre!(
                "there is no agent `{name}`{near}. Use codex or claude, or define [agents.{name}] in .swarm/config.toml"
            )
        })
    }

    /// A program with a slash in its name is looked for from the user's checkout.
    pub fn find(
        home: &Home,
        commands: &Commands,
        named: Option<&str>,
        root: &Path,
        environment: &Environment,
    ) -> Result<Self> {
        let which = |program: &str| which::which_in(program, environment.get("PATH"), root);
        let installed = |name: &&str| {
            Self::spec(home, commands, name)
                .is_ok_and(|spec| spec.command.first().is_some_and(|program| which(program).is_ok()))
        };
        let only_own = commands.agents.keys().next().filter(|_| commands.agents.len() == 1).map(String::as_str);
        let name = named.or(commands.agent.as_deref()).or_else(|| PRESETS.into_iter().find(installed)).or(only_own);
        let name =
            name.ok_or_eyre("neither codex nor claude is on PATH. Install one, or set `agent` in .swarm/config.toml")?;
        let spec = Self::spec(home, commands, name)?;
        let program =
            spec.command.first().ok_or_else(|| eyre!("the `command` of [agents.{name}] is empty. Name a program"))?;
        let program = which(program).map_err(|_| {
            eyre!("the agent `{name}` runs `{program}`, which is not on PATH or not executable. Install it, or choose another `agent`")
        })?;
        if let Some(missing) = spec.linux_needs.iter().find(|tool| IS_LINUX && which(tool).is_err()) {
            bail!(
                "the sandbox of `{name}` needs `{missing}`, which is not on PATH. Install it (bwrap is in the package bubblewrap)"
            );
        }
        Ok(Self { name: name.to_owned(), spec, program })
    }

    /// An interactive agent that gets no prompt on its command line has it typed.
    pub fn types_prompt(spec: &AgentSpec, prompt: &str) -> bool {
        let passed = spec.command.iter().chain(&spec.prompt_args).any(|argument| argument.contains("{prompt_file"));
        let inline = spec.command.iter().chain(&spec.prompt_args).any(|argument| argument.contains("{prompt}"));
        spec.interactive && !passed && (!inline || prompt.len() > MAX_ARGUMENT_BYTES)
    }

    pub fn argv(&self, home: &Home, invocation: &Invocation, environment: &Environment) -> Result<Vec<String>> {
        let hook = format!("{} hook", shlex::try_quote(&home.exe().to_string_lossy())?);
        let values = [
            ("ticket", invocation.ticket),
            ("prompt", invocation.prompt),
            ("prompt_file", &invocation.prompt_file.to_string_lossy()),
            ("model", invocation.model.unwrap_or_default()),
            ("repo", &invocation.repo.to_string_lossy()),
            ("git_dir", &invocation.git_dir.to_string_lossy()),
            ("hook", &hook),
        ];
        let filled =
            |arguments: &[String]| arguments.iter().map(|argument| fill(argument, &values)).collect::<Vec<_>>();
        let mut argv = [vec![self.program.to_string_lossy().into_owned()], filled(&self.spec.command[1..])].concat();
        if self.spec.trust_codex_hooks {
            argv.extend(super::codex::trust_hooks(&argv, invocation.repo, environment)?);
        }
        if invocation.model.is_some() {
            argv.extend(filled(&self.spec.model_args));
        }
        if !Self::types_prompt(&self.spec, invocation.prompt) {
            argv.extend(filled(&self.spec.prompt_args));
        }
        if argv.iter().any(|argument| argument.len() > MAX_ARGUMENT_BYTES) {
            bail!(
                "the prompt is too long for a command line. Give `{}` {{prompt_file}} in place of {{prompt}}",
                self.name
            );
        }
        Ok(argv)
    }
}

/// Replaces `{name}`, and `{name:quoted}` with a string in JSON's and TOML's form. What is put in is not read again.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let replaced = part.split_once('}').and_then(|(inside, rest)| {
            let name = inside.strip_suffix(":quoted").unwrap_or(inside);
            let (_, value) = values.iter().find(|(known, _)| *known == name)?;
            Some(if name == inside {
                format!("{value}{rest}")
            } else {
                format!("{}{rest}", serde_json::Value::from(*value))
            })
        });
        filled += &replaced.unwrap_or_else(|| format!("{{{part}"));
    }
    filled
}

#[cfg(test)]
mod tests {
    #[test]
    fn placeholders_are_filled_once_and_other_braces_stay() {
        let values = [("prompt", "say {repo} $(id)"), ("repo", "/a \"b\"")];
        assert_eq!(super::fill("{prompt}|${HOME}|{", &values), "say {repo} $(id)|${HOME}|{");
        assert_eq!(super::fill("p={{repo:quoted}={a=1}}", &values), r#"p={"/a \"b\""={a=1}}"#);
    }
}
