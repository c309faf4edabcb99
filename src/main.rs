//! Starts the daemon, a pane's host or one of the interfaces.

use std::{io::ErrorKind, path::Path, process::ExitCode};

use clap::Parser;
use color_eyre::Result;
use swarmdeck::{
    alert,
    api::{Client, Selector},
    cli::{self, Arguments, Command, DaemonCommand},
    daemon, demo, mcp,
    model::{Channel, Restraint, text::printable},
    pane,
    remote::{self, Relayed},
    system::Home,
    telegram, tmux,
    tui::{self, Seat},
    workspace::cluster,
};

fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        // Whoever reads our output, as `head` does, has had enough.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<ExitCode> {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [program, ..] if Path::new(program).ends_with("tmux") => return tmux::run(&Home::find()?, &words[1..]),
        [_, "tmux", ..] => return tmux::run(&Home::find()?, &words[2..]),
        // There is one host for each pane, so it skips the argument parser and the memory that that takes.
        [_, "host"] => return pane::host::run().map(|()| ExitCode::SUCCESS),
        [_, pane::proxy::COMMAND] => return cluster::run_proxy().map(|()| ExitCode::SUCCESS),
        [_, "node", "--relay"] => return cluster::node::relay().map(|()| ExitCode::SUCCESS),
        [_, remote::RELAYED, encoded] => {
            let relayed = Relayed::arrive(encoded)?;
            return obey(Arguments::parse_from(relayed.words), Seat { is_remote: true, resumed: relayed.resumed });
        }
        _ => {}
    }
    let arguments = Arguments::parse();
    match &arguments.host {
        Some(host) => remote::run(host, words, arguments.needs(), tui::leave_modes),
        None => obey(arguments, Seat::default()),
    }
}

fn obey(arguments: Arguments, seat: Seat) -> Result<ExitCode> {
    let home = Home::find()?;
    let client = arguments.client(&home)?;
    match arguments.command {
        None => tui::control_room(client, seat)?,
        Some(Command::Attach { name }) => tui::attach(&home, cli::live_pane(&client, &name)?, seat)?,
        Some(Command::Shell { name, command }) => tui::attach(&home, cli::open_shell(&home, name, command)?, seat)?,
        Some(Command::Daemon(DaemonCommand::Run { detach })) => {
            daemon::run(home.clone(), detach, || start_couriers(&home))?
        }
        Some(Command::Chat) => tui::attach(&home, cli::open_chat(&client)?, seat)?,
        Some(Command::Mcp { skill: true, .. }) => {
            std::io::Write::write_all(&mut std::io::stdout(), mcp::SKILL.as_bytes())?
        }
        Some(Command::Mcp { read_only: true, .. }) => mcp::serve(client, Restraint::ReadOnly)?,
        Some(Command::Mcp { allow_approve: true, .. }) => mcp::serve(client, Restraint::Delegate)?,
        Some(Command::Mcp { .. }) => mcp::serve(client, Restraint::Orchestrator)?,
        Some(Command::Node) => cluster::node::serve(&home)?,
        Some(Command::Demo { headless }) => demo::run(&home, headless)?,
        Some(Command::DemoAgent { prompt_file }) => demo::agent(&prompt_file)?,
        Some(command) => return cli::run(&client, command, arguments.json),
    }
    Ok(ExitCode::SUCCESS)
}

/// They are clients of the daemon, and run in its process so that there is one of each.
fn start_couriers(home: &Home) {
    let couriers: [fn(&Client); 3] = [
        telegram::run,
        |client| alert::deliver(client, Channel::Desktop, alert::to_desktop),
        |client| alert::deliver(client, Channel::Command, alert::to_command),
    ];
    for courier in couriers {
        let client = Client::new(home, Selector::Around("/".into()), false);
        std::thread::spawn(move || courier(&client));
    }
}
