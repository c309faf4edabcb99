//! What a set of processes costs, read from Linux's /proc, and a terminal to run a viewer in.

use std::{
    io::{Read, Write},
    sync::{Arc, Mutex, mpsc},
    time::{Duration, Instant},
};

use crate::support::{PATIENCE, World};

/// Every process of one program that belongs to a world.
pub struct Processes(Vec<std::path::PathBuf>);

impl Processes {
    pub fn of(world: &World, program: &str) -> Self {
        let mark = format!("OUT={}\0", world.dir.display());
        let is_it = |folder: &std::path::PathBuf| {
            folder.join("exe").read_link().is_ok_and(|exe| exe.ends_with(program))
                && std::fs::read(folder.join("environ"))
                    .is_ok_and(|all| memchr::memmem::find(&all, mark.as_bytes()).is_some())
        };
        let all = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        Self(all.filter(|path| !path.is_symlink()).filter(is_it).collect())
    }

    fn sum(&self, file: &str, read: impl Fn(&str) -> Option<f64>) -> f64 {
        self.0.iter().filter_map(|folder| read(&std::fs::read_to_string(folder.join(file)).ok()?)).sum()
    }

    fn mebibytes(&self, file: &str, key: &str) -> f64 {
        self.sum(file, |text| text.split_once(key)?.1.split_whitespace().next()?.parse().ok()) / 1024.0
    }

    /// In seconds, with threads that have ended. With `children`, with the programs that they ran and waited for.
    pub fn cpu(&self, children: bool) -> f64 {
        let ticks = |stat: &str| {
            let fields = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(if children { 4 } else { 2 });
            Some(fields.flat_map(str::parse::<f64>).sum())
        };
        self.sum("stat", ticks) / 100.0
    }

    pub fn pss(&self) -> f64 {
        self.mebibytes("smaps_rollup", "\nPss:")
    }

    pub fn peak(&self) -> f64 {
        self.mebibytes("status", "VmHWM:")
    }

    pub fn descriptors(&self) -> usize {
        self.0.iter().flat_map(|folder| std::fs::read_dir(folder.join("fd"))).flatten().count()
    }
}

/// It notes when output arrives and draws nothing, so it adds no delay of its own.
pub struct Viewer {
    keys: Arc<Mutex<Box<dyn Write + Send>>>,
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
    child: Box<dyn portable_pty::Child + Send + Sync>,
}

impl Viewer {
    pub fn open(world: &World, cols: u16, rows: u16, script: &str) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(portable_pty::PtySize { rows, cols, ..Default::default() })
            .unwrap();
        let mut command = portable_pty::CommandBuilder::new("sh");
        command.args(["-c", &format!("exec {script}")]);
        command.cwd(&world.repo);
        command.env_clear();
        world.environment.iter().for_each(|(name, value)| command.env(name, value));
        command.env("TERM", "xterm-256color");
        let (child, mut screen) = (pair.slave.spawn_command(command).unwrap(), pair.master.try_clone_reader().unwrap());
        let (keys, (sender, output)) = (Arc::new(Mutex::new(pair.master.take_writer().unwrap())), mpsc::channel());
        let replies = keys.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                let _ = sender.send((Instant::now(), bytes[..count].to_vec()));
                if memchr::memmem::find(&bytes[..count], b"\x1b[c").is_some() {
                    let _ = replies.lock().unwrap().write_all(b"\x1b[?62;22c");
                }
            }
        });
        Self { keys, output, child }
    }

    /// When this next came.
    pub fn shows(&self, wanted: &str) -> Instant {
        let (mut seen, began) = (Vec::new(), Instant::now());
        loop {
            let next = self.output.recv_timeout((PATIENCE / 6).saturating_sub(began.elapsed())).ok();
            let (at, bytes) =
                next.filter(|_| began.elapsed() < PATIENCE / 6).unwrap_or_else(|| panic!("no {wanted:?} came"));
            seen.drain(..seen.len().saturating_sub(wanted.len()));
            seen.extend(bytes);
            if memchr::memmem::find(&seen, wanted.as_bytes()).is_some() {
                return at;
            }
        }
    }

    /// All that it prints in answer to these keys, each pressed when it has gone quiet.
    pub fn record(&self, keys: &str) -> Vec<u8> {
        let mut printed = Vec::new();
        for key in keys.bytes() {
            let wait = Duration::from_millis(if printed.is_empty() { 500 } else { 30 });
            printed.extend(std::iter::from_fn(|| self.output.recv_timeout(wait).ok()).flat_map(|(_, bytes)| bytes));
            self.keys.lock().unwrap().write_all(&[key]).unwrap();
        }
        printed
    }

    /// After a pause, the time from these keys to this output.
    pub fn press(&self, keys: &str, wanted: &str, pause: Duration) -> Duration {
        std::thread::sleep(pause);
        self.output.try_iter().for_each(drop);
        let start = Instant::now();
        self.keys.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self.shows(wanted) - start
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
