//! MCP across a line that may drop. The client's session goes on, and the line is opened again at its next message.

use std::{
    io::{BufRead, BufReader, Write, stdin, stdout},
    process::{Child, Command, ExitCode, Stdio},
    sync::mpsc::{self, Sender},
};

use color_eyre::{Result, eyre::OptionExt};
use serde_json::{Value, json};

const DROPPED: &str = "The line to the server dropped, so this may or may not have been done. Look at the status before you repeat a change.";

enum Heard {
    Client(String),
    ClientLeft,
    Server(String),
    ServerLeft,
}

fn listen(from: impl std::io::Read + Send + 'static, sender: Sender<Heard>, said: fn(String) -> Heard, left: Heard) {
    let mut from = BufReader::new(from);
    // A message that the drop has cut short is none.
    let lines = std::iter::from_fn(move || {
        let mut line = String::new();
        from.read_line(&mut line).ok().filter(|_| line.pop() == Some('\n')).map(|_| line)
    });
    std::thread::spawn(move || lines.map(said).chain([left]).try_for_each(|heard| sender.send(heard).ok()));
}

/// `ended` gives the code to exit with, or none for a line that has dropped.
pub fn relay(mut ssh: Command, ended: impl Fn(&mut Child) -> Result<Option<ExitCode>>) -> Result<ExitCode> {
    let (sender, messages) = mpsc::channel();
    listen(stdin(), sender.clone(), Heard::Client, Heard::ClientLeft);
    let (mut line, mut handshake, mut unanswered) = (None::<Child>, Vec::new(), Vec::new());
    let (mut is_established, mut is_replaying, mut client_left) = (false, false, false);
    for heard in messages {
        match heard {
            Heard::Client(text) => {
                let (message, mut texts) = (serde_json::from_str(&text).unwrap_or(Value::Null), vec![text.clone()]);
                if line.is_none() {
                    let child = line.insert(ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
                    let output = child.stdout.take().ok_or_eyre("ssh has no output")?;
                    listen(output, sender.clone(), Heard::Server, Heard::ServerLeft);
                    (is_replaying, texts) = (!handshake.is_empty(), [handshake.clone(), texts].concat());
                }
                if message["method"] == "initialize" || message["method"] == "notifications/initialized" {
                    handshake.push(text);
                }
                unanswered.extend(message.get("method").and(message.get("id")).cloned());
                // If ssh has gone, its output ends too, and that is dealt with there.
                let _ = line.as_mut().and_then(|ssh| ssh.stdin.as_mut()).map(|to| writeln!(to, "{}", texts.join("\n")));
            }
            Heard::Server(_) if std::mem::take(&mut is_replaying) => {}
            Heard::Server(text) => {
                let message = serde_json::from_str(&text).unwrap_or(Value::Null);
                unanswered.retain(|id| message.get("method").is_some() || *id != message["id"]);
                is_established = true;
                writeln!(stdout(), "{text}")?;
            }
            Heard::ClientLeft => {
                let Some(ssh) = &mut line else { break };
                (ssh.stdin, client_left) = (None, true);
            }
            Heard::ServerLeft => {
                let code = line.take().map(|mut ssh| ended(&mut ssh)).transpose()?.flatten();
                if let Some(code) = code.or((!is_established || client_left).then_some(ExitCode::FAILURE)) {
                    return Ok(code);
                }
                for id in unanswered.drain(..) {
                    let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": DROPPED}});
                    writeln!(stdout(), "{error}")?;
                }
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
