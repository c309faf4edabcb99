//! Confines a command: it keeps the network and reads everything, but writes only where it is allowed to.

use std::path::{Path, PathBuf};

use super::{Environment, IS_LINUX};

/// Package caches under the home folder, each with the program that makes it needed. None of them is on anyone's PATH.
const CACHES: [(&str, &str); 15] = [
    (".cache", "sh"),
    ("Library/Caches", "sandbox-exec"),
    (".npm", "npm"),
    (PNPM_STORE, "pnpm"),
    (".yarn/berry", "yarn"),
    (".bun/install/cache", "bun"),
    (".cargo/registry", "cargo"),
    (".cargo/git", "cargo"),
    ("go/pkg", "go"),
    (".m2/repository", "mvn"),
    (".gradle/caches", "java"),
    (".gradle/wrapper", "java"),
    (".bundle/cache", "bundle"),
    (".hex", "mix"),
    (".nuget/packages", "dotnet"),
];
const PNPM_STORE: &str = if IS_LINUX { ".local/share/pnpm/store" } else { "Library/pnpm/store" };

/// A later field goes before an earlier one where they overlap.
pub struct Confinement<'a> {
    /// Even if they lie in a temporary folder.
    pub read_only: Vec<PathBuf>,
    /// Its sockets are out of reach too.
    pub hidden: &'a Path,
    pub writable: Vec<PathBuf>,
    pub checkout: &'a Path,
}

impl Confinement<'_> {
    /// The command that runs `argv` confined. It may add to the environment.
    pub fn wrap(&self, argv: Vec<String>, environment: &mut Environment) -> Vec<String> {
        let home = PathBuf::from(environment.get("HOME").map_or("/nonexistent", String::as_str));
        let needed = CACHES.iter().filter(|(_, tool)| which::which_in(tool, environment.get("PATH"), "/").is_ok());
        let caches: Vec<_> =
            needed.map(|(cache, _)| home.join(cache)).filter(|cache| std::fs::create_dir_all(cache).is_ok()).collect();
        let named = ["TMPDIR", "XDG_CACHE_HOME"].iter().filter_map(|name| environment.get(*name)).map(PathBuf::from);
        let open: Vec<_> = ["/tmp", "/var/tmp"].map(PathBuf::from).into_iter().chain(named).chain(caches).collect();
        // pnpm cannot link across the mounts, and would answer that with a store inside the checkout.
        for name in
            ["npm_config_store_dir", "pnpm_config_store_dir"].into_iter().filter(|_| home.join(PNPM_STORE).exists())
        {
            environment.entry(name.into()).or_insert_with(|| home.join(PNPM_STORE).to_string_lossy().into_owned());
        }
        // git is run in the checkout afterwards, unconfined, and obeys whatever repository this file points to.
        let pointer = self.checkout.join(".git");
        let layers = [
            (Access::Write, open),
            (Access::Read, self.read_only.clone()),
            (Access::Write, self.writable.clone()),
            (Access::None, vec![self.hidden.to_owned()]),
            // On a node, the repository lies in there.
            (
                Access::Read,
                self.read_only
                    .iter()
                    .filter(|path| path.starts_with(self.hidden) && *path != self.hidden)
                    .cloned()
                    .collect(),
            ),
            (Access::Write, vec![self.checkout.to_owned()]),
            (Access::Read, vec![pointer]),
        ];
        let real = |(access, paths): (Access, Vec<PathBuf>)| {
            paths
                .into_iter()
                .filter_map(move |path| Some((access, path.canonicalize().ok()?.to_string_lossy().into_owned())))
        };
        confined(layers.into_iter().flat_map(real), argv)
    }
}

/// Tries it, since a system may have the program and still forbid it to make namespaces.
pub fn check(environment: &Environment) -> color_eyre::Result<()> {
    let argv = confined(std::iter::empty(), vec!["true".into()]);
    let output = super::process::output_within(
        std::process::Command::new(&argv[0]).args(&argv[1..]).env_clear().envs(environment),
        std::time::Duration::from_secs(10),
    )?;
    color_eyre::eyre::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

fn confined(rules: impl Iterator<Item = (Access, String)>, argv: Vec<String>) -> Vec<String> {
    [if IS_LINUX { bubblewrap(rules) } else { seatbelt(rules) }, argv].concat()
}

#[derive(Clone, Copy)]
enum Access {
    None,
    Read,
    Write,
}

/// With processes of its own, it cannot kill its host to pass for the human.
fn bubblewrap(rules: impl Iterator<Item = (Access, String)>) -> Vec<String> {
    let start = "bwrap --die-with-parent --unshare-pid --cap-drop ALL --ro-bind / / --dev /dev --proc /proc"
        .split(' ')
        .map(String::from);
    let mounts = rules.flat_map(|(access, path)| match access {
        Access::None => vec!["--tmpfs".into(), path],
        Access::Read => vec!["--ro-bind".into(), path.clone(), path],
        Access::Write => vec!["--bind".into(), path.clone(), path],
    });
    start.chain(mounts).chain(["--".into()]).collect()
}

fn seatbelt(rules: impl Iterator<Item = (Access, String)>) -> Vec<String> {
    let rule = |(access, path): (Access, String)| {
        let path = serde_json::Value::from(path);
        match access {
            Access::None => format!(
                "(deny file-write* (subpath {path}))(deny network-outbound (remote unix-socket (subpath {path})))"
            ),
            Access::Read => format!("(deny file-write* (subpath {path}))"),
            Access::Write => format!("(allow file-write* (subpath {path}))"),
        }
    };
    let start = "(version 1)(allow default)(deny signal)(allow signal (target same-sandbox))(deny file-write*)(allow file-write* (subpath \"/dev\"))";
    vec!["sandbox-exec".into(), "-p".into(), start.to_owned() + &rules.map(rule).collect::<String>()]
}
