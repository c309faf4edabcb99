//! Fetching and pushing. Nothing is ever pushed with force.

use color_eyre::Result;

use super::Git;
use crate::model::{Forge, Outage, Secret, Sha};

const REFUSED_LOGIN: [&str; 5] =
    ["Authentication failed", "Permission denied", "could not read Username", "Host key verification", "not found"];

pub struct Remote<'a> {
    pub git: Git,
    pub forge: &'a Forge,
    pub token: &'a Secret,
}

impl Remote<'_> {
    /// Over HTTPS the token is the login. The user's own helpers are left out, since git would have them store it.
    fn run(&self, arguments: &[String]) -> Result<String> {
        let key = format!("credential.https://{}.helper=", self.forge.host);
        let helper = r#"!f() { echo username=x-access-token; echo "password=$SWARMDECK_GIT_TOKEN"; }; f"#;
        let login = ["-c".to_owned(), key.clone(), "-c".to_owned(), key + helper];
        self.git.finish(self.git.command(&[&login, arguments].concat()).env("SWARMDECK_GIT_TOKEN", &self.token.0))
    }

    fn read(&self, options: &[&str], what: String) -> Result<String, Outage> {
        let options = options.iter().chain(&["--"]).map(|word| (*word).to_owned());
        self.run(&options.chain([self.forge.remote.clone(), what]).collect::<Vec<_>>()).map_err(|error| {
            let why = format!("cannot fetch from {}: {error:#}", self.forge.remote);
            let lasting = REFUSED_LOGIN.iter().chain(&["couldn't find remote ref"]).any(|mark| why.contains(mark));
            Outage { needs_human: lasting, why, until: None }
        })
    }

    pub fn fetch(&self, branch: &str) -> Result<(), Outage> {
        let options = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        self.read(&options, format!("+refs/heads/{branch}:refs/remotes/{}/{branch}", self.forge.remote)).map(drop)
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Sha>, Outage> {
        let reference = format!("refs/heads/{branch}");
        let listed = self.read(&["ls-remote"], reference.clone())?;
        let mut pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(pairs.find(|(_, name)| *name == reference).map(|(sha, _)| Sha(sha.into())))
    }

    pub fn push(&self, references: &[(&Sha, String)]) -> Result<()> {
        let options = ["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--", &self.forge.remote];
        let references = references.iter().map(|(commit, reference)| format!("{commit}:{reference}"));
        self.run(&options.map(String::from).into_iter().chain(references).collect::<Vec<_>>()).map(drop)
    }
}
