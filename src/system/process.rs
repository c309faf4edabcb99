//! Processes by descent. Nothing is ever ended by its name.

use std::{
    collections::HashMap,
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
    time::Duration,
};

pub use rustix::process::Signal;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Makes orphaned descendants this process's children, where the system can. Returns whether it could.
pub fn adopt_orphans() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Leaves the caller's session, so that its terminal's signals and hang-up do not arrive here, and lets go of its locks
/// and pipes. It must come before any file is opened.
pub fn detach() {
    let _ = rustix::process::setsid();
    portable_pty::unix::close_random_fds();
}

/// Collects a child's exit whenever it comes.
pub fn reap_later(mut child: Child) {
    std::thread::spawn(move || child.wait());
}

pub fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = rustix::process::Pid::from_raw(pid as i32) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Starts a program as the leader of a new session, with its standard output as its controlling terminal if asked.
pub fn spawn_in_session(command: &mut Command, controlling_terminal: bool) -> io::Result<Child> {
    let enter = move || {
        rustix::process::setsid()?;
        if controlling_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?;
        }
        Ok(())
    };
    // SAFETY: the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(enter) }.spawn()
}

/// Runs a program with no terminal and no input. Past the limit, it is killed with its whole group.
pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<std::process::Output> {
    use std::{io::Seek, process::Stdio};
    // Files and not pipes, so that a child that it leaves behind cannot keep the reading from ending.
    let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::null()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
    let status = status_within(command, limit)?;
    let [stdout, stderr] = files.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| io::Read::read_to_end(file, &mut bytes)).map(|_| bytes)
    });
    Ok(std::process::Output { status, stdout: stdout?, stderr: stderr? })
}

pub fn status_within(command: &mut Command, limit: Duration) -> io::Result<std::process::ExitStatus> {
    // A new session takes a fork, which costs more the larger this process is. With no terminal here, a group is enough.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    let mut child = if has_terminal { spawn_in_session(command, false) } else { command.process_group(0).spawn() }?;
    let (group, (sender, exit)) = (rustix::process::Pid::from_child(&child), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait()));
    let Ok(status) = exit.recv_timeout(limit) else {
        // git removes its lock files on the first of these.
        for signal in [Signal::TERM, Signal::KILL] {
            let _ = rustix::process::kill_process_group(group, signal);
            let _ = exit.recv_timeout(Duration::from_secs(1));
        }
        return Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it ran for over {}", humantime::format_duration(limit)),
        ));
    };
    status
}

/// If the kernel must kill, it takes this process or one of its later descendants, and spares the hosts and the daemon.
pub fn offer_to_oom_killer(pid: u32) {
    let _ = std::fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
}

/// The resident memory below each of these processes, in one look at the system. A process counts for the nearest.
pub fn memory_below(roots: &[u32]) -> HashMap<u32, u64> {
    let (mut sums, Ok(mut system)) = (HashMap::new(), System::new()) else { return HashMap::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, brief().with_memory());
    for process in system.processes().values() {
        let above = std::iter::successors(process.parent(), |pid| system.process(*pid)?.parent()).take(256);
        if let Some(root) = above.map(Pid::as_u32).find(|pid| roots.contains(pid)) {
            *sums.entry(root).or_default() += process.memory();
        }
    }
    sums
}

/// `pid`, its parent, and so on upwards.
pub fn lineage(pid: u32) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let parent = |pid: &Pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[*pid]), false, brief());
        system.process(*pid)?.parent()
    };
    std::iter::successors(Some(Pid::from_u32(pid)), parent).map(Pid::as_u32).take(256).collect()
}

pub fn working_folder(pid: u32) -> Option<std::path::PathBuf> {
    inspect(pid, brief().with_cwd(UpdateKind::Always), |process| process.cwd().map(Into::into))
}

/// Whether such a program runs in or below this folder. If that cannot be told, it may.
pub fn is_at_work(program: &str, folder: &std::path::Path) -> bool {
    let (Ok(mut system), Ok(folder)) = (System::new(), folder.canonicalize()) else { return true };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, brief().with_cwd(UpdateKind::Always));
    system.processes_by_name(program.as_ref()).any(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(&folder)))
}

pub fn name(pid: u32) -> Option<String> {
    inspect(pid, brief(), |process| Some(process.name().to_string_lossy().into_owned()))
}

fn inspect<T>(pid: u32, kind: ProcessRefreshKind, read: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    read(system.process(pid)?)
}

fn brief() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

/// Which processes belong together.
#[derive(Default)]
pub struct Family<'a> {
    /// Its descendants belong, and it does not.
    pub ancestor: Option<u32>,
    /// `NAME=value`. It finds those whose line of descent is broken.
    pub mark: Option<&'a str>,
    /// These and their descendants do not belong.
    pub spared: &'a [u32],
}

pub struct Member {
    pub pid: u32,
    pub age: Duration,
    pub cpu: Duration,
}

impl Family<'_> {
    pub fn members(&self) -> Vec<Member> {
        let Ok(mut system) = System::new() else { return Vec::new() };
        let environ = if self.mark.is_some() { UpdateKind::Always } else { UpdateKind::Never };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, brief().with_cpu().with_environ(environ));
        let all: &HashMap<_, _> = system.processes();
        let marked = |process: &sysinfo::Process| {
            self.mark.is_some_and(|mark| process.environ().iter().any(|entry| entry == mark))
        };
        let belongs = |process: &&sysinfo::Process| {
            let line = std::iter::successors(Some(*process), |process| all.get(&process.parent()?)).take(256);
            let below: Vec<_> = line.take_while(|process| Some(process.pid().as_u32()) != self.ancestor).collect();
            let descends = below
                .last()
                .is_some_and(|top| self.ancestor.is_some() && top.parent().map(Pid::as_u32) == self.ancestor);
            let kin = if descends {
                Some(below.len())
            } else {
                below.iter().rposition(|process| marked(process)).map(|top| top + 1)
            };
            kin.is_some_and(|kin| below[..kin].iter().all(|process| !self.spared.contains(&process.pid().as_u32())))
        };
        let living = all.values().filter(|process| process.status() != ProcessStatus::Zombie).filter(belongs);
        let member = |process: &sysinfo::Process| Member {
            pid: process.pid().as_u32(),
            age: Duration::from_secs(process.run_time()),
            cpu: Duration::from_millis(process.accumulated_cpu_time()),
        };
        living.map(member).collect()
    }

    /// Asks them all to end, and kills what is left after `grace`. `meanwhile` runs between looks.
    pub fn end(&self, grace: Duration, mut meanwhile: impl FnMut()) {
        let (start, mut asked) = (std::time::Instant::now(), Vec::new());
        let mut pause = Duration::from_millis(2);
        // A process in an uninterruptible wait outlasts even SIGKILL, and must not keep this one for ever.
        while start.elapsed() < grace + Duration::from_secs(5) {
            let members = self.members();
            if members.is_empty() {
                return;
            }
            for Member { pid, .. } in members {
                if start.elapsed() >= grace {
                    signal(pid, Signal::KILL);
                } else if !asked.contains(&pid) {
                    asked.push(pid);
                    [Signal::HUP, Signal::TERM, Signal::CONT].into_iter().for_each(|each| signal(pid, each));
                }
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
            meanwhile();
        }
    }
}
