//! Becomes the one daemon of a home, and picks up where the last one left off.

use std::{
    fs::{File, TryLockError},
    io::Write,
    time::Duration,
};

use color_eyre::{Result, eyre::bail};
use tokio::signal::unix::{SignalKind, signal};

use super::{Daemon, Mail, Project, Watcher, effects, server};
use crate::{
    store::Store,
    system::{Home, process, socket},
};

const MAX_LOG_BYTES: u64 = 4 << 20;

/// With `detach`, standard output is how the client that started it hears of success (it closes) or failure.
/// `listening` is called once requests are taken.
pub fn run(home: Home, detach: bool, listening: impl FnOnce()) -> Result<()> {
    let result = serve(home, detach, listening);
    if let (Err(error), true) = (&result, detach) {
        println!("{error:#}");
    }
    result
}

fn serve(home: Home, detach: bool, listening: impl FnOnce()) -> Result<()> {
    detach.then(process::detach);
    Home::make_private(&home.daemon())?;
    let Some(_lock) = lock(&home)? else {
        if !detach {
            bail!("a daemon is running already. `swarmdeck daemon stop` stops it");
        }
        return Ok(());
    };
    if detach {
        let too_long = home.daemon_log().metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES);
        let log =
            File::options().create(true).write(true).append(!too_long).truncate(too_long).open(home.daemon_log())?;
        rustix::stdio::dup2_stderr(log)?;
    }
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let store = Store::open(&home.daemon().join("state.db"))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let (mailbox, mail) = tokio::sync::mpsc::unbounded_channel();
        let projects = store
            .projects()?
            .into_iter()
            .map(|row| (row.key.clone(), Project::new(&home, row.key, row.root, Some(row.stored))));
        let (projects, watcher) = (projects.collect(), Watcher::new(mailbox.clone())?);
        let mut daemon = Daemon {
            home: home.clone(),
            store,
            projects,
            machine: Default::default(),
            machine_problem: None,
            couriers: Vec::new(),
            channel_troubles: Default::default(),
            watcher,
            sampler: Default::default(),
            sleep: Default::default(),
            mailbox: mailbox.clone(),
        };
        daemon.reload_machine();
        for project in daemon.projects.values_mut() {
            for id in project.swarm.pending().keys().copied().collect::<Vec<_>>() {
                effects::start(project, id, &daemon.machine, &mailbox);
            }
        }
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signals, mailbox) = (signal(kind)?, mailbox.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| mailbox.send(Mail::Stop).is_ok()) });
        }
        let listener = tokio::net::UnixListener::from_std(socket::listen(&home.daemon_socket())?)?;
        tokio::spawn(server::accept(listener, home.clone(), mailbox));
        if detach {
            rustix::stdio::dup2_stdout(rustix::stdio::stderr())?;
        }
        tracing::info!("listening as process {}", std::process::id());
        listening();
        daemon.serve(mail).await?;
        // The last replies are still on their way out.
        tokio::time::sleep(Duration::from_millis(5)).await;
        Ok(())
    });
    // Threads that follow runs would last as long as the runs do.
    runtime.shutdown_background();
    result
}

/// None if another daemon has it. Those who only look hold the lock for an instant, so it is tried a few times.
fn lock(home: &Home) -> Result<Option<File>> {
    let mut file = File::options().create(true).write(true).truncate(false).open(home.daemon_lock())?;
    for _ in 0..5 {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                writeln!(file, "{}", std::process::id())?;
                return Ok(Some(file));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Ok(None)
}
