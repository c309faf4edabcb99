//! `--host`: the same command line, run by the swarmdeck on a server through the user's own `ssh`.

mod mcp;

use std::{
    io::{IsTerminal, stdin, stdout},
    path::PathBuf,
    process::{Child, Command, ExitCode},
    str::FromStr,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use color_eyre::{
    Result,
    eyre::{WrapErr, bail, ensure},
};
use rustix::termios::{LocalModes, QueueSelector, tcflush, tcgetattr};
use serde::{Deserialize, Serialize};

/// The first word of the command that arrives on the server.
pub const RELAYED: &str = "relayed";
/// Linux takes 128 KiB in one argument.
const MAX_ENCODED_BYTES: usize = 120_000;
const SSH_FAILED: i32 = 255;
const NOT_FOUND: i32 = 127;
/// A line that has been silent for 15 seconds counts as dropped. `~` is a key like any other.
const SSH_OPTIONS: [&str; 6] = ["-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3", "-e", "none"];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Host {
    name: String,
    folder: Option<PathBuf>,
}

impl FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, folder) = text.split_once(':').unwrap_or((text, ""));
        if name.is_empty() || name.starts_with('-') || folder.starts_with("//") {
            return Err(
                "give NAME or NAME:FOLDER, where `ssh NAME` reaches the server. A port belongs in ~/.ssh/config",
            );
        }
        Ok(Self { name: name.into(), folder: (!folder.is_empty()).then(|| folder.into()) })
    }
}

/// What a command needs of the terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// A terminal, if there is one. It may have acted, so it is never run twice.
    Terminal,
    /// It only shows what is there, so it is opened again after a drop.
    Screen,
    /// MCP, whose session outlasts a drop.
    Session,
}

/// It travels as base64, which no shell on the way can read anything into.
#[derive(Serialize, Deserialize)]
pub struct Relayed {
    pub words: Vec<String>,
    pub resumed: bool,
    folder: Option<PathBuf>,
}

impl Relayed {
    /// On the server: reads the command, and goes to its folder.
    pub fn arrive(encoded: &str) -> Result<Self> {
        let relayed: Self = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded)?)
            .wrap_err("the swarmdeck on the server is of another version. Install the same on both machines")?;
        if let Some(folder) = &relayed.folder {
            let folder = crate::system::files::resolve(folder, &std::env::home_dir().unwrap_or_default());
            std::env::set_current_dir(&folder).wrap_err_with(|| {
                format!("the server has no folder {}. Correct what follows the colon in --host", folder.display())
            })?;
        }
        Ok(relayed)
    }

    /// A login shell gives swarmdeck and its agents the user's PATH and keys. Whatever the profile prints goes to
    /// standard error, and it cannot take any input.
    fn shell_line(&self) -> Result<String> {
        let encoded = URL_SAFE_NO_PAD.encode(serde_json::to_vec(self)?);
        ensure!(encoded.len() <= MAX_ENCODED_BYTES, "the command is over 90 kB. Give a long prompt on standard input");
        let ours = format!("exec swarmdeck {RELAYED} {encoded} >&3 <&4 3>&- 4<&-");
        Ok(format!(r#"exec sh -c 'exec "${{SHELL:-sh}}" -lc "{ours}" 3>&1 4<&0 >&2 </dev/null'"#))
    }
}

/// `tidy` takes the terminal out of the modes in which a dropped screen has left it.
pub fn run(host: &Host, words: Vec<String>, needs: Needs, tidy: fn()) -> Result<ExitCode> {
    let Host { name, folder } = host;
    let has_terminal = needs != Needs::Session && stdin().is_terminal() && stdout().is_terminal();
    let (mut relayed, mut pause) = (Relayed { words, resumed: false, folder: folder.clone() }, Duration::ZERO);
    let ended = |ssh: &mut Child| match ssh.wait()?.code() {
        Some(NOT_FOUND) => bail!("swarmdeck is not on the PATH of your login shell on {name}. Install it there"),
        code => Ok(code.filter(|code| *code != SSH_FAILED).map(|code| ExitCode::from(code as u8))),
    };
    loop {
        let mut ssh = Command::new("ssh");
        ssh.args(SSH_OPTIONS).args(if has_terminal { &["-t", "-o", "LogLevel=ERROR"][..] } else { &["-T"] });
        ssh.args(["--", name, &relayed.shell_line()?]);
        if needs == Needs::Session {
            return mcp::relay(ssh, ended);
        }
        let mut ssh = ssh.spawn().wrap_err("cannot run ssh. Install OpenSSH")?;
        let was_up = has_terminal && comes_up(&mut ssh)?;
        if let Some(code) = ended(&mut ssh)? {
            return Ok(code);
        }
        was_up.then(tidy);
        if needs != Needs::Screen || !(was_up || relayed.resumed) {
            bail!(
                "ssh could not reach {name}, or lost it. Try `ssh {name}`, and look at `status` before you repeat a change"
            );
        }
        pause = if was_up { Duration::from_secs(1) } else { (pause * 2).min(LONGEST_PAUSE) };
        eprintln!("The line to {name} has dropped, and the swarm carries on. Reconnecting in {pause:?}; Ctrl+C stops.");
        std::thread::sleep(pause);
        tcflush(stdin(), QueueSelector::IFlush)?;
        relayed.resumed = true;
    }
}

/// ssh exits with one code for a refused login and for a drop. It makes the terminal raw only once it is logged in.
fn comes_up(ssh: &mut Child) -> Result<bool> {
    while ssh.try_wait()?.is_none() {
        if !tcgetattr(stdin())?.local_modes.contains(LocalModes::ICANON) {
            return Ok(true);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(false)
}
