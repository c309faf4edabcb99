//! The demo's agent. It has an input line and hooks as a real one does, and a script where a model would be.

use std::{
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use color_eyre::{Result, eyre::OptionExt};
use crossterm::{
    event::{self, Event, KeyCode, KeyModifiers},
    style::Stylize,
};

use super::plan::{Part, SCRIPTS, Script};
use crate::pane::{Hook, SOCKET_VARIABLE};

pub const PACE_VARIABLE: &str = "DEMO_STEP_MS";
pub const DRIFT_NOTICE: &str = "I drift. Select me, press m";
const DETOURS: [&str; 4] =
    ["Renaming every variable", "Designing a logo", "Porting the shop to Haskell", "Writing a plugin system"];

struct Agent {
    script: &'static Script,
    pace: Duration,
    draft: String,
    /// A message has come since this was last cleared.
    told: bool,
}

pub fn run(prompt_file: &Path) -> Result<()> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let script = SCRIPTS
        .iter()
        .find(|script| script.id == variable("SWARMDECK_TICKET"))
        .ok_or_eyre("this agent only knows the demo's tickets")?;
    let mut agent = Agent {
        script,
        pace: Duration::from_millis(variable(PACE_VARIABLE).parse()?),
        draft: String::new(),
        told: false,
    };
    crossterm::terminal::enable_raw_mode()?;
    crossterm::execute!(std::io::stdout(), event::EnableBracketedPaste)?;
    hook(Hook::PROMPT, None)?;
    agent.say("A scripted agent: no model runs here.".dim())?;
    let prompt = std::fs::read_to_string(prompt_file)?;
    agent.step(&format!("Read the ticket ({} lines)", prompt.lines().count()))?;
    agent.work(variable("SWARMDECK_ATTEMPT") == "1")?;
    loop {
        agent.say("SWARM: DONE".green())?;
        hook(Hook::STOP, Some("SWARM: DONE"))?;
        agent.told = false;
        while !agent.told {
            agent.listen(Duration::from_secs(60))?;
        }
        agent.write_code(script.code[0])?;
    }
}

fn hook(event: &str, message: Option<&str>) -> Result<()> {
    let hook =
        Hook { hook_event_name: event.into(), last_assistant_message: message.map(Into::into), ..Hook::default() };
    Ok(hook.send(std::env::var(SOCKET_VARIABLE)?.as_ref())?)
}

impl Agent {
    fn work(&mut self, first_attempt: bool) -> Result<()> {
        let Script { id, part, code: [body, call, expected], .. } = *self.script;
        let test = format!("tests/{id}.sh");
        if Path::new(&test).exists() {
            self.step(&format!("Found {test} from the last attempt"))?;
        } else {
            std::fs::create_dir_all("tests")?;
            std::fs::write(&test, format!("expect {id} \"$({id} {call})\" '{expected}'\n"))?;
            self.step(&format!("Wrote {test}"))?;
        }
        if part == Part::CrashesOnce && first_attempt {
            self.say("Crashing now, as scripted.".red())?;
            self.listen(self.pace)?;
            std::process::exit(101);
        }
        for detour in DETOURS.iter().cycle() {
            if part != Part::Drifts || self.told {
                break;
            }
            self.step(detour)?;
            self.say(format!("  {DRIFT_NOTICE}.").yellow())?;
            self.listen(self.pace)?;
        }
        self.write_code(if part == Part::FailsItsCheck { "echo $(($1 / 50))" } else { body })
    }

    fn write_code(&mut self, body: &str) -> Result<()> {
        let id = self.script.id;
        std::fs::create_dir_all("src")?;
        std::fs::write(format!("src/{id}.sh"), format!("{id}() {{\n    {body}\n}}\n"))?;
        self.step(&format!("Wrote src/{id}.sh"))?;
        self.say(format!("  + {body}").green())?;
        self.listen(self.pace)
    }

    fn step(&mut self, what: &str) -> Result<()> {
        self.say(format!("{} {what}", "•".cyan()))?;
        self.listen(self.pace.mul_f32(0.6 + fastrand::f32()))
    }

    /// Prints a line above the input line.
    fn say(&self, line: impl std::fmt::Display) -> Result<()> {
        print!("\r\x1b[K{line}\r\n");
        self.show_draft()
    }

    fn show_draft(&self) -> Result<()> {
        let last: String = self.draft.rsplit('\r').next().unwrap_or_default().chars().take(50).collect();
        print!("\r\x1b[K› {last}");
        Ok(std::io::stdout().flush()?)
    }

    /// Takes input for this long, or until a message has been sent.
    fn listen(&mut self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while event::poll(end.saturating_duration_since(Instant::now()))? {
            match event::read()? {
                Event::Paste(text) => self.draft += &text,
                Event::Key(key) => match key.code {
                    KeyCode::Char('c' | 'u') if key.modifiers == KeyModifiers::CONTROL => self.draft.clear(),
                    KeyCode::Char(c) => self.draft.push(c),
                    KeyCode::Backspace => drop(self.draft.pop()),
                    KeyCode::Enter if !self.draft.trim().is_empty() => return self.submit(),
                    _ => {}
                },
                _ => {}
            }
            self.show_draft()?;
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        let message = std::mem::take(&mut self.draft);
        self.told = true;
        hook(Hook::PROMPT, None)?;
        message
            .split('\r')
            .filter(|line| !line.trim().is_empty())
            .try_for_each(|line| self.say(format!("› {line}").magenta()))
    }
}
