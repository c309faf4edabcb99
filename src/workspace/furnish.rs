//! What a checkout needs besides its commit: the user's ignored files, a range of ports, and knowing when to set up again.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr},
};

use super::Workspace;
use crate::{
    model::{Place, TicketId},
    system::{Environment, Home},
};

const FIRST_PORT: u16 = 20_000;
const PORTS_EACH: u16 = 10;
/// The ranges end below the ports that the system gives out by itself.
const RANGES: u16 = 1200;

const MANIFESTS: [&str; 19] = [
    "package.json",
    "pnpm-workspace.yaml",
    ".npmrc",
    "*.lock",
    "*.lockb",
    "*-lock.json",
    "*-lock.yaml",
    "*.patch",
    "Cargo.toml",
    "go.mod",
    "go.sum",
    "pyproject.toml",
    "requirements*.txt",
    "setup.py",
    "Gemfile",
    "mix.exs",
    "composer.json",
    "*.csproj",
    ".gitmodules",
];
const INSTALLERS: [&str; 11] =
    ["npm", "pnpm", "yarn", "bun", "uv", "poetry", "pip", "bundle", "composer", "cargo", "go"];
const INSTALLING: [&str; 6] = ["install", "i", "ci", "sync", "fetch", "download"];

impl Workspace {
    /// Gives a checkout the `copy` files and `share` folders that it lacks. No agent can write to the originals.
    pub(super) fn furnish(&self, to: &Path) -> Result<()> {
        for name in self.commands.copy.iter().filter(|name| self.root.join(name).exists()) {
            self.clone_tree(&self.root.join(name), to, true)?;
        }
        if self.commands.share.is_empty() {
            return Ok(());
        }
        let globs = self
            .commands
            .share
            .iter()
            .map(|glob| globset::GlobBuilder::new(glob.trim_matches('/')).literal_separator(true).build());
        let globs = globset::GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
        let wanted = |folder: &&String| {
            globs.is_match(folder) && !to.join(folder).exists() && to.join(folder).parent().is_some_and(Path::exists)
        };
        self.main()
            .ignored_folders()?
            .iter()
            .filter(wanted)
            .try_for_each(|folder| self.clone_tree(&self.root.join(folder), to, false))
    }

    fn clone_tree(&self, source: &Path, checkout: &Path, follow_links: bool) -> Result<()> {
        let in_checkout = |path: &Path| path.strip_prefix(&self.root).map(|inside| checkout.join(inside));
        for entry in walkdir::WalkDir::new(source).follow_links(follow_links) {
            let entry = entry?;
            let (from, to, kind) = (entry.path(), in_checkout(entry.path())?, entry.file_type());
            let cloned = if to.symlink_metadata().is_ok() {
                Ok(())
            } else if kind.is_symlink() {
                // A link into the user's checkout would be a way to write there.
                from.read_link().and_then(|target| symlink(in_checkout(&target).unwrap_or(target), &to))
            } else if kind.is_file() {
                std::fs::create_dir_all(to.parent().unwrap_or(checkout))
                    .and_then(|()| reflink_copy::reflink_or_copy(from, &to).map(drop))
            } else {
                std::fs::create_dir_all(&to)
            };
            cloned.wrap_err_with(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(())
    }

    /// A lease is a link to its checkout, so it lasts exactly as long as that does, over all projects.
    pub(super) fn ports(&self, place: &Place) -> Result<Environment> {
        let (leases, checkout) = (self.home.ports(), self.path(place));
        Home::make_private(&leases)?;
        let lock = std::fs::File::open(&leases)?;
        lock.lock()?;
        let lease = |range: &u16| leases.join(range.to_string());
        let held = std::fs::read_dir(&leases)?
            .flatten()
            .find(|entry| entry.path().read_link().is_ok_and(|holder| holder == checkout));
        let range = held.and_then(|entry| entry.file_name().to_str()?.parse().ok()).or_else(|| {
            (0..RANGES).find(|range| {
                !lease(range).exists()
                    && std::fs::remove_file(lease(range)).or(Ok::<_, ()>(())).is_ok()
                    && symlink(&checkout, lease(range)).is_ok()
            })
        });
        let range = range.ok_or_eyre("every range of ports is taken. Run `swarmdeck clean`")?;
        let first = FIRST_PORT + range * PORTS_EACH;
        let variables = [("PORT", first), ("SWARMDECK_PORT", first), ("SWARMDECK_LAST_PORT", first + PORTS_EACH - 1)];
        let compose = ("COMPOSE_PROJECT_NAME".to_owned(), format!("swarm-{}-{range}", self.project_key.to_lowercase()));
        Ok(variables.map(|(name, port)| (name.to_owned(), port.to_string())).into_iter().chain([compose]).collect())
    }

    pub(super) fn setup_mark(&self, place: &Place) -> Result<PathBuf> {
        Ok(self.git(place).objects()?.own_folder().join("swarmdeck-setup"))
    }

    /// Then a commit hook would not find the tools that it runs.
    pub(super) fn was_set_up_elsewhere(&self, id: &TicketId) -> bool {
        self.commands.setup.is_some()
            && self.lease_file(id).is_ok_and(|lease| lease.exists())
            && self.setup_mark(&Place::Ticket(id.clone())).is_ok_and(|mark| !mark.exists())
    }

    /// Changes with the command and with any manifest or lockfile.
    fn setup_fingerprint(&self, place: &Place, command: &str) -> Result<String> {
        let (git, mut hasher) = (self.git(place), DefaultHasher::new());
        command.hash(&mut hasher);
        for name in git.files_named(&MANIFESTS)? {
            (&name, std::fs::read(git.folder().join(&name)).ok()).hash(&mut hasher);
        }
        Ok(hasher.finish().to_string())
    }

    /// A candidate skips only a plain install. Any other `setup` may build from the sources, which are new each time.
    pub(super) fn is_set_up(&self, place: &Place, command: &str) -> Result<bool> {
        let words: Vec<_> = command.split(' ').collect();
        let only_installs = !command.contains(['&', ';', '|', '\n'])
            && INSTALLERS.contains(&words[0])
            && words.iter().any(|word| INSTALLING.contains(word));
        let marked = std::fs::read_to_string(self.setup_mark(place)?)
            .ok()
            .filter(|_| only_installs || matches!(place, Place::Ticket(_)));
        Ok(marked.is_some() && marked == Some(self.setup_fingerprint(place, command)?))
    }

    /// With no command, it notes that a `setup` is about to change things.
    pub fn mark_set_up(&self, place: &Place, command: Option<&str>) -> Result<()> {
        if let Some((link, command)) = self.link().zip(command) {
            // If the line is cut, `setup` runs once more than it had to.
            return link.mark_set_up(command).or(Ok(()));
        }
        let mark = command.map(|command| self.setup_fingerprint(place, command)).transpose()?;
        Ok(std::fs::write(self.setup_mark(place)?, mark.unwrap_or_default())?)
    }
}
