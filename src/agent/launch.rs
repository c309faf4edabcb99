//! Finds an agent, builds its command line, and checks that it would run.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::{
    Result,
    eyre::{OptionExt, bail, ensure, eyre},
};

use super::Tools;
use crate::{
    assets::{self, PRESETS},
    model::{text::suggestion, *},
    system::{Environment, Home, IS_LINUX, process},
};

/// Linux refuses an argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 120 << 10;
const OPT_OUT: &str = "or set permissions = \"bypass\" in .swarm/config.toml to run it with all your rights";

/// An agent whose program exists, and whose sandbox can be had or has been waived.
pub struct Agent {
    pub name: String,
    pub spec: AgentSpec,
    program: PathBuf,
    permission_args: Vec<String>,
    sandboxed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    Write,
    Read,
    /// It writes on a node, so neither it nor its sandbox need be installed here.
    WriteElsewhere,
    /// It reads, and has MCP servers.
    Orchestrate,
}

/// What the placeholders in a preset stand for.
pub struct Invocation<'a> {
    pub ticket: &'a str,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub conversation: Option<&'a str>,
    pub headless: bool,
    pub tools: Option<&'a Tools>,
    pub repo: &'a Path,
    pub git_dir: &'a Path,
}

pub struct CommandLine {
    pub argv: Vec<String>,
    pub variables: Environment,
    pub files: Vec<(String, String)>,
    /// The prompt is not in `argv`, and has to be typed.
    pub types_prompt: bool,
}

impl Agent {
    /// The project's own table of that name goes before a preset.
    fn spec(home: &Home, commands: &Commands, name: &str) -> Result<(String, AgentSpec)> {
        if let Some((name, spec)) = commands.agents.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Ok((name.clone(), spec.clone()));
        }
        let name = name.to_lowercase();
        let preset = if name.contains('/') { None } else { assets::toml(home, &format!("agents/{name}.toml"))? };
        let Some(spec) = preset else {
            let near = suggestion(&name, PRESETS.into_iter().chain(commands.agents.keys().map(String::as_str)));
            bail!(
                "there is no agent `{name}`{near}. Use {}, or define your own in .swarm/config.toml: [agents.NAME] with command = [\"program\", \"argument\"]",
                PRESETS.join(", ")
            );
        };
        Ok((name, spec))
    }

    /// A program with a slash in its name is looked for from the user's checkout.
    pub fn find(
        home: &Home,
        commands: &Commands,
        named: Option<&str>,
        duty: Duty,
        root: &Path,
        environment: &Environment,
    ) -> Result<Self> {
        let which = |program: &str| which::which_in(program, environment.get("PATH"), root);
        let installed = |name: &&str| {
            Self::spec(home, commands, name)
                .is_ok_and(|(_, spec)| spec.command.first().is_some_and(|program| which(program).is_ok()))
        };
        let elsewhere = duty == Duty::WriteElsewhere;
        let which = |program: &str| if elsewhere { Ok(program.into()) } else { which(program) };
        let only_own = commands.agents.keys().next().filter(|_| commands.agents.len() == 1).map(String::as_str);
        let name = named.or(commands.agent.as_deref()).or_else(|| PRESETS.into_iter().find(installed)).or(only_own);
        let name = name.or(elsewhere.then_some(PRESETS[0])).ok_or_eyre(
            "none of codex, claude, gemini and opencode is on PATH. Install one, or set `agent` in .swarm/config.toml",
        )?;
        let (name, mut spec) = Self::spec(home, commands, name)?;
        let program =
            spec.command.first().ok_or_else(|| eyre!("the `command` of [agents.{name}] is empty. Name a program"))?;
        let program = which(program).map_err(|_| eyre!("the agent `{name}` runs `{program}`, which is not on PATH or not executable. Install it, or choose another `agent`"))?;
        let permission_args = match (&spec.sandbox, commands.permissions) {
            _ if matches!(duty, Duty::Read | Duty::Orchestrate) => {
                let is_preset = spec.sandbox.is_some() || spec.interactive;
                ensure!(
                    spec.read_only.is_some() || !is_preset,
                    "`{name}` has no `read_only` table, so it cannot review or orchestrate. Choose another agent"
                );
                let ReadOnlySpec { args, env, mcp_args } = spec.read_only.clone().unwrap_or_default();
                ensure!(
                    duty == Duty::Read || mcp_args.is_some() || !is_preset,
                    "`{name}` cannot be given MCP servers, so it cannot orchestrate. Choose another agent"
                );
                spec.env.extend(env);
                [mcp_args.filter(|_| duty == Duty::Orchestrate).unwrap_or_default(), args].concat()
            }
            (None, _) => Vec::new(),
            (Some(sandbox), Permissions::Bypass) => sandbox.bypass_args.clone(),
            (Some(sandbox), Permissions::Sandbox) => {
                ensure!(
                    !sandbox.args.is_empty(),
                    "`{name}` has no sandbox that swarmdeck can use. Choose another `agent`, {OPT_OUT}"
                );
                if let Some(missing) = sandbox.linux_needs.iter().find(|tool| IS_LINUX && which(tool).is_err()) {
                    bail!(
                        "the sandbox of `{name}` needs `{missing}`, which is not on PATH. Install it (bwrap is in the package bubblewrap), {OPT_OUT}"
                    );
                }
                if commands.network && !sandbox.network_args.is_empty() { &sandbox.network_args } else { &sandbox.args }
                    .clone()
            }
        };
        let sandboxed = spec.sandbox.is_some() && commands.permissions == Permissions::Sandbox;
        Ok(Self { name, spec, program, permission_args, sandboxed })
    }

    /// Then so are the `setup` and `verify` that run its code.
    pub fn is_sandboxed(&self) -> bool {
        self.sandboxed
    }

    pub fn label(&self) -> AgentLabel {
        AgentLabel {
            name: self.name.clone(),
            interactive: self.spec.interactive,
            resumable: !self.spec.resume_args.is_empty(),
        }
    }

    pub fn command_line(&self, home: &Home, invocation: &Invocation, environment: &Environment) -> Result<CommandLine> {
        let (spec, hook) = (&self.spec, format!("{} hook", shlex::try_quote(&home.exe().to_string_lossy())?));
        // A sandbox that leaves the temporary folder open would leave a repository that lies in it open too.
        let usual = PathBuf::from(environment.get("TMPDIR").map_or("/tmp", String::as_str));
        let ours =
            [invocation.repo, invocation.git_dir, home.state()].map(|path| path.canonicalize().unwrap_or_default());
        let tmp_is_unsafe = [&usual, Path::new("/tmp")]
            .iter()
            .flat_map(|tmp| tmp.canonicalize())
            .any(|tmp| ours.iter().any(|path| path.starts_with(&tmp)));
        let tmp = if tmp_is_unsafe { invocation.prompt_file.with_file_name("tmp") } else { usual };
        Home::make_private(&tmp)?;
        let none = Tools::default();
        let tools = invocation.tools.unwrap_or(&none);
        let values = [
            ("tmp", &*tmp.to_string_lossy()),
            ("tmp_is_unsafe", if tmp_is_unsafe { "true" } else { "false" }),
            ("ticket", invocation.ticket),
            ("prompt", invocation.prompt),
            ("prompt_file", &invocation.prompt_file.to_string_lossy()),
            ("plugin", &invocation.prompt_file.with_file_name("plugin.js").display().to_string()),
            ("model", invocation.model.unwrap_or_default()),
            ("effort", invocation.effort.unwrap_or_default()),
            ("conversation", invocation.conversation.unwrap_or_default()),
            ("repo", &invocation.repo.to_string_lossy()),
            ("git_dir", &invocation.git_dir.to_string_lossy()),
            ("hook", &hook),
            ("mcp_json", &tools.as_json()),
            ("mcp_toml", &tools.as_toml()),
            ("mcp_rules", &tools.as_claude_rules()),
        ];
        let mentions =
            |placeholder| spec.command.iter().chain(&spec.prompt_args).any(|argument| argument.contains(placeholder));
        let loses_history = invocation.conversation.is_some() && spec.quirks.contains(&Quirk::TypeAfterResume);
        let fits = mentions("{prompt}") && invocation.prompt.len() <= MAX_ARGUMENT_BYTES && !loses_history;
        let types_prompt = spec.interactive && !invocation.headless && !mentions("{prompt_file") && !fits;
        let filled = |arguments: &[String], wanted: bool| {
            arguments.iter().filter(|_| wanted).map(|argument| fill(argument, &values)).collect::<Vec<_>>()
        };
        let mut argv = vec![self.program.to_string_lossy().into_owned()];
        argv.extend(
            [
                filled(&spec.resume_args, invocation.conversation.is_some()),
                filled(&spec.headless_args, invocation.headless),
                filled(&spec.interactive_args, !invocation.headless),
                filled(&spec.command[1..], true),
                filled(&self.permission_args, true),
            ]
            .concat(),
        );
        if spec.quirks.contains(&Quirk::TrustCodexHooks) {
            argv.extend(super::codex::trust_hooks(&argv, invocation.repo, environment)?);
        }
        argv.extend(
            [
                filled(&spec.model_args, invocation.model.is_some()),
                filled(&spec.effort_args, invocation.effort.is_some()),
                filled(&spec.prompt_args, !types_prompt && !invocation.headless),
            ]
            .concat(),
        );
        if argv.iter().any(|argument| argument.len() > MAX_ARGUMENT_BYTES) {
            bail!(
                "the prompt is too long for a command line. Give `{}` {{prompt_file}} in place of {{prompt}}",
                self.name
            );
        }
        let pair = |(name, value): (&String, &String)| (fill(name, &values), fill(value, &values));
        Ok(CommandLine {
            argv,
            variables: spec.env.iter().map(pair).chain(tools.variables.clone()).collect(),
            files: spec.files.iter().map(pair).collect(),
            types_prompt,
        })
    }

    /// Asks the program itself whether it has the preset's flags and a login. A user's own agent is not run.
    pub fn examine(&self, environment: &Environment) -> Vec<(&'static str, Result<String>)> {
        let run = |arguments: &[String]| {
            let mut command = std::process::Command::new(&self.program);
            let output =
                process::output_within(command.args(arguments).env_clear().envs(environment), Duration::from_secs(30))?;
            Ok::<_, color_eyre::Report>((
                output.status.success(),
                String::from_utf8_lossy_owned([output.stdout, output.stderr].concat()),
            ))
        };
        let spec = &self.spec;
        if spec.sandbox.is_none() {
            return vec![("program", Ok(format!("{} runs as given, with no sandbox", self.program.display())))];
        }
        let flags = run(&["--help".into()]).and_then(|(_, help)| {
            let used = [
                &spec.command,
                &spec.interactive_args,
                &self.permission_args,
                &spec.model_args,
                &spec.effort_args,
                &spec.resume_args,
                &spec.prompt_args,
            ]
            .into_iter()
            .flatten();
            let gone: Vec<_> = used
                .filter_map(|argument| argument.split('=').next())
                .filter(|flag| flag.starts_with("--") && !help.contains(flag))
                .collect();
            ensure!(
                gone.is_empty(),
                "its --help does not list {}. Update it, or override agents/{}.toml",
                gone.join(", "),
                self.name
            );
            Ok("its --help lists them all".into())
        });
        let login = match spec.login_check.as_slice() {
            [] => Ok("not checked: it has no command for that".into()),
            check => run(check).and_then(|(signed_in, said)| {
                ensure!(
                    signed_in,
                    "`{} {}` says: {}. Sign in, unless you use a provider of your own",
                    self.name,
                    check.join(" "),
                    text::tail(&said, 200)
                );
                Ok("signed in".into())
            }),
        };
        vec![("flags", flags), ("login", login)]
    }
}

/// Replaces `{name}`, and `{name:quoted}` with a string in JSON's and TOML's form. What is put in is not read again.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let replaced = part.split_once('}').and_then(|(inside, rest)| {
            let name = inside.trim_suffix(":quoted");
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
