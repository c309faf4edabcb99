//! A stand-in GitHub on loopback, with a real bare repository behind it. `real::github` holds its replies to the schemas.

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::replies;
use crate::support::{PATIENCE, World, ran};

pub const TOKEN: &str = "a-token-for-the-stand-in";

#[derive(Default)]
pub struct Pull {
    pub branch: String,
    pub body: String,
    pub title: String,
    pub closed: bool,
    /// The merge commit, and the head that it took.
    pub merged: Option<(String, String)>,
    pub queued: bool,
    pub from_fork: bool,
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub thumbs: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    /// It is carried out, and then the answer is a 502.
    AnswerLost,
    /// The connection closes with half an answer sent.
    Cut,
    Partial,
    /// GraphQL's way: status 200.
    Exhausted,
}

/// Given the repository, a commit and how often it has been run again, returns its check runs and statuses.
type Ci = Box<dyn Fn(&State, &str, u64) -> Vec<Value> + Send>;

pub struct State {
    pub bare: PathBuf,
    pub pulls: Vec<Pull>,
    pub ci: Ci,
    pub issues: Vec<Value>,
    pub closed_issues: Vec<Value>,
    pub reruns: BTreeMap<u64, u64>,
    /// Each is spent on the next request with that name.
    pub faults: VecDeque<(&'static str, Fault)>,
    pub rules: Vec<Value>,
    pub has_queue: bool,
    pub blocked: bool,
    pub squash_only: bool,
    pub points: u64,
    /// Each request's name, what it sent, the status and the reply.
    pub log: Vec<(String, Value, u16, Value)>,
}

pub struct Hub {
    shared: Arc<(Mutex<State>, Condvar)>,
    server: Arc<Server>,
}

/// One job, which fails for a commit that has the file `red`.
fn usual_ci(state: &State, commit: &str, reruns: u64) -> Vec<Value> {
    vec![replies::job("test", commit, reruns, if state.has_file(commit, "red") { "FAILURE" } else { "SUCCESS" })]
}

impl Hub {
    pub fn world(config: &str) -> (World, Self) {
        let mut world = World::new(&format!("github_poll = '60ms'\n{config}"));
        world.sh("git clone -q --bare . $OUT/hub.git; git remote add origin https://hub.invalid/acme/shop.git
            git config --global url.$OUT/hub.git.insteadOf https://hub.invalid/acme/shop.git; git clone -q $OUT/hub.git $OUT/theirs");
        let state = State {
            bare: world.dir.join("hub.git"),
            pulls: Vec::new(),
            ci: Box::new(usual_ci),
            issues: Vec::new(),
            closed_issues: Vec::new(),
            reruns: BTreeMap::new(),
            faults: VecDeque::new(),
            rules: Vec::new(),
            has_queue: false,
            blocked: false,
            squash_only: false,
            points: 0,
            log: Vec::new(),
        };
        let (shared, server) =
            (Arc::new((Mutex::new(state), Condvar::new())), Arc::new(Server::http("127.0.0.1:0").unwrap()));
        world.machine(&format!("[github.'hub.invalid']\napi = 'http://{}/api/v3'", server.server_addr()));
        world.environment.insert("GH_ENTERPRISE_TOKEN".into(), TOKEN.into());
        let hub = Self { shared: shared.clone(), server: server.clone() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                serve(&mut shared.0.lock().unwrap(), request);
                shared.1.notify_all();
            }
        });
        (world, hub)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    #[track_caller]
    pub fn until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let (state, wait) =
            self.shared.1.wait_timeout_while(self.state(), PATIENCE / 3, |state| !holds(state)).unwrap();
        assert!(
            !wait.timed_out(),
            "it never came about; the last requests: {:?}",
            state.log.iter().rev().take(4).collect::<Vec<_>>()
        );
        state
    }

    /// Returns once swarmdeck has looked several times more, and so has acted on all that it could see.
    pub fn is_looked_at(&self) {
        let before = self.state().count("Base");
        drop(self.until(|state| state.count("Base") >= before + 4));
    }

    /// Of the pull request's head as it now is.
    pub fn review(&self, number: usize, login: &str, state: &str, body: &str, on_lines: &[&str]) {
        let mut hub = self.state();
        let (head, id) = (hub.head(number), format!("R{number}-{}", hub.pulls[number - 1].reviews.len()));
        hub.pulls[number - 1].reviews.push(replies::review(&id, login, state, &head, body, on_lines));
    }

    pub fn comment(&self, number: usize, login: &str, body: &str) {
        self.state().pulls[number - 1].comments.push(json!({"body": body, "author": replies::author(login)}));
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    pub fn count(&self, name: &str) -> usize {
        self.log.iter().filter(|(request, ..)| request == name).count()
    }

    pub fn tip(&self, branch: &str) -> String {
        git2::Repository::open(&self.bare).unwrap().refname_to_id(&format!("refs/heads/{branch}")).unwrap().to_string()
    }

    pub fn head(&self, number: usize) -> String {
        let pull = &self.pulls[number - 1];
        pull.merged.as_ref().map_or_else(|| self.tip(&pull.branch), |(_, head)| head.clone())
    }

    pub fn has_file(&self, commit: &str, name: &str) -> bool {
        git2::Repository::open(&self.bare).unwrap().revparse_single(&format!("{commit}:{name}")).is_ok()
    }

    pub fn jobs(&self, commit: &str) -> Vec<Value> {
        (self.ci)(self, commit, self.reruns.get(&replies::run_id(commit)).copied().unwrap_or(0))
    }

    pub fn merge(&mut self, number: usize, squash: bool) -> String {
        let (base, head) = (self.tip("main"), self.head(number));
        let parents = if squash { format!("-p {base}") } else { format!("-p {base} -p {head}") };
        let script = format!(
            "merged=$(git commit-tree $(git merge-tree --write-tree {base} {head}) {parents} -m 'Merge #{number}')
            git update-ref refs/heads/main $merged {base}"
        );
        let people = ["AUTHOR", "COMMITTER"].into_iter();
        let identity = people.flat_map(|who| ["NAME", "EMAIL"].map(|what| (format!("GIT_{who}_{what}"), "hub")));
        let mut command = std::process::Command::new("sh");
        command.args(["-ec", &script]).current_dir(&self.bare).envs(identity).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert_eq!(ran(&mut command).code, 0);
        self.pulls[number - 1].merged = Some((self.tip("main"), head));
        self.tip("main")
    }
}

fn serve(state: &mut State, mut request: Request) {
    let sent: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let url = request.url().to_owned();
    let parts: Vec<_> = url.trim_prefix("/api/v3/repos/acme/shop/").split('/').collect();
    let name = sent["operationName"].as_str().unwrap_or(parts[parts.len() - 1]).to_owned();
    let fault =
        state.faults.iter().position(|(at, _)| *at == name).and_then(|at| state.faults.remove(at)).map(|it| it.1);
    let signed =
        request.headers().iter().any(|it| it.field.equiv("authorization") && it.value == format!("Bearer {TOKEN}"));
    let mut headers = Vec::new();
    let (status, reply) = match fault {
        _ if !signed => (401, json!({"message": "Bad credentials"})),
        Some(Fault::Status(status)) => {
            headers.extend((status < 500).then(|| "retry-after: 1".to_owned()));
            (
                status,
                json!({"message": if status < 500 { "You have exceeded a secondary rate limit" } else { "Server Error" }}),
            )
        }
        Some(Fault::Exhausted) => {
            let reset = jiff::Timestamp::now().as_second() + 1;
            headers.extend([
                "x-ratelimit-limit: 5000".into(),
                "x-ratelimit-remaining: 0".into(),
                format!("x-ratelimit-reset: {reset}"),
            ]);
            (200, json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}))
        }
        _ if url == "/api/graphql" => (200, replies::graphql(state, &name, &sent)),
        _ => replies::rest(state, &parts, &sent, &mut headers),
    };
    let (status, reply) = match fault {
        Some(Fault::AnswerLost) => (502, json!({"message": "Server Error"})),
        Some(Fault::Partial) => (status, replies::partial(reply)),
        _ => (status, reply),
    };
    if fault.is_none() {
        state.log.push((name, sent, status, reply.clone()));
    }
    if let Some(Fault::Cut) = fault {
        let _ = request
            .into_writer()
            .write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{\"data\":{\r\nnot a chunk\r\n");
        return;
    }
    let mut response = Response::from_string(reply.as_str().map_or_else(|| reply.to_string(), String::from));
    headers.iter().for_each(|header| response.add_header(header.parse::<Header>().unwrap()));
    let _ = request.respond(response.with_status_code(status));
}
