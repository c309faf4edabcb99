//! Whether a remote is on GitHub, where its API is, and the token for it.

use std::time::Duration;

use crate::{
    model::{Forge, MachineSettings, Secret},
    system::{Environment, process},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    /// The root of the REST API.
    pub api: String,
    pub token: Secret,
}

fn is_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn parse(remote: &str, url: &str) -> Option<Forge> {
    // git's short form for SSH is `user@host:path`.
    let full = if url.contains("://") { url.to_owned() } else { format!("ssh://{}", url.replacen(':', "/", 1)) };
    let url = url::Url::parse(&full).ok()?;
    let (owner, name) = url.path().trim_matches('/').split_once('/').filter(|(_, name)| !name.contains('/'))?;
    let host = url.host_str()?.to_lowercase();
    let host =
        ["ssh.", "www."].iter().find_map(|lead| host.strip_prefix(lead).filter(|it| is_cloud(it))).unwrap_or(&host);
    let name = name.trim_suffix(".git");
    Some(Forge { remote: remote.into(), host: host.into(), owner: owner.into(), name: name.into() })
}

fn gh_token(host: &str, environment: &Environment) -> Option<Secret> {
    let mut gh = std::process::Command::new(which::which_in("gh", environment.get("PATH"), "/").ok()?);
    // With these set, gh answers for any host at all.
    let stored_only = environment.iter().filter(|(name, _)| !name.ends_with("_TOKEN"));
    gh.args(["auth", "token", "--hostname", host]).env_clear().envs(stored_only);
    let output = process::output_within(&mut gh, Duration::from_secs(5)).ok().filter(|it| it.status.success())?;
    Some(Secret(String::from_utf8_lossy(&output.stdout).trim().to_owned()))
}

/// A host is GitHub only if the user has said so outside the repository, so that no repository can draw a token to itself.
pub fn discover(remote: &str, urls: &[String], machine: &MachineSettings, environment: &Environment) -> Option<Forge> {
    urls.iter().filter_map(|url| parse(remote, url)).find(|Forge { host, .. }| {
        is_cloud(host)
            || machine.github.contains_key(host)
            || environment.get("GH_HOST") == Some(host)
            || gh_token(host, environment).is_some()
    })
}

impl Access {
    /// The error names the next step.
    pub fn find(forge: &Forge, machine: &MachineSettings, environment: &Environment) -> Result<Self, String> {
        let (host, own) = (&forge.host, machine.github.get(&forge.host).cloned().unwrap_or_default());
        let usual = if is_cloud(host) { format!("https://api.{host}") } else { format!("https://{host}/api/v3") };
        let api = own.api.unwrap_or(usual).trim_end_matches('/').to_owned();
        let names = match is_cloud(host) || api == "https://api.github.com" {
            true => ["GH_TOKEN", "GITHUB_TOKEN"],
            false => ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
        };
        let set = names.iter().filter_map(|name| environment.get(*name)).find(|token| !token.trim().is_empty());
        let token = own.token.or(set.map(|token| Secret(token.trim().into()))).or_else(|| gh_token(host, environment));
        let is_whole = |token: &Secret| !token.0.is_empty() && token.0.bytes().all(|byte| byte.is_ascii_graphic());
        token.filter(is_whole).map(|token| Self { api, token }).ok_or_else(|| {
            format!(
                "there is no token for {forge}. Run `gh auth login` or set {}, then `swarmdeck start`. To land work on this machine only, set `github = false` in .swarm/config.toml",
                names[0]
            )
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_form_of_a_remote_names_the_same_repository() {
        let urls = [
            "https://github.com/acme/shop",
            "https://me:secret@GitHub.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
        ];
        for url in urls {
            assert_eq!(super::parse("origin", url).unwrap().to_string(), "github.com/acme/shop", "{url}");
        }
        assert_eq!([super::parse("origin", "/srv/acme/shop.git"), super::parse("origin", "../shop")], [None, None]);
    }
}
