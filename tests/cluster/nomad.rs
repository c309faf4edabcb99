//! A Nomad server with TLS, tokens and a namespace, and two clients. Each client has a home and namespaces of its own,
//! where loopback is the only network. socat carries its ports to the server's, so stopping that cuts the line.

use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use swarmdeck::system::Environment;

use crate::support::*;

pub const NODES: [&str; 2] = ["ash", "birch"];
const COMMON: &str = r#"disable_update_check = true
bind_addr = "127.0.0.1"
advertise {
  http = "127.0.0.1"
  rpc = "127.0.0.1"
  serf = "127.0.0.1"
}
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
acl { enabled = true }
"#;
const POLICY: &str = r#"namespace "swarm" {
  capabilities = ["parse-job", "submit-job", "read-job", "alloc-exec", "alloc-node-exec"]
}
node { policy = "read" }
"#;

#[derive(Default)]
pub struct Plan {
    pub memory_mb: Option<u32>,
    /// A port on this side that the nodes can reach.
    pub port: Option<u16>,
    /// The nodes see the tests' own files, so agents can leave word in `$OUT`.
    pub shared_disk: bool,
    pub variables: Environment,
}

pub struct Cluster {
    plan: Plan,
    /// What a user would set to reach it.
    pub variables: Environment,
    admin: String,
    /// For each node: its line, and its namespaces' first process.
    nodes: Vec<(Child, Child)>,
    dir: tempfile::TempDir,
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE / 2, "it never came about: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Cluster {
    /// Whatever it starts ends with the test's namespaces.
    pub fn start(plan: Plan) -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("worlds")).unwrap();
        tempfile::env::override_temp_dir(&dir.path().join("worlds")).unwrap();
        let file = |name: &str| dir.path().join(name).display().to_string();
        let variables = [
            ("NOMAD_ADDR", "https://127.0.0.1:4646".into()),
            ("NOMAD_CACERT", file("nomad-agent-ca.pem")),
            ("NOMAD_CLIENT_CERT", file("global-cli-nomad.pem")),
            ("NOMAD_CLIENT_KEY", file("global-cli-nomad-key.pem")),
            ("NOMAD_TLS_SERVER_NAME", "server.global.nomad".into()),
            ("NOMAD_NAMESPACE", "swarm".into()),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value)).into();
        let mut cluster = Self { plan, variables, admin: String::new(), nodes: Vec::new(), dir };
        cluster.sh("nomad tls ca create; for role in server client cli; do nomad tls cert create -$role; done");
        cluster.configure("server", "server", "server {\nenabled = true\nbootstrap_expect = 1\n}");
        swarmdeck::system::process::reap_later(cluster.spawn("exec nomad agent -config server.hcl > server.log"));
        eventually("a leader", || cluster.try_sh("nomad operator api /v1/status/leader").out.contains("4647"));
        cluster.admin = cluster.json("nomad acl bootstrap -json")["SecretID"].as_str().unwrap().into();
        std::fs::write(cluster.path("policy.hcl"), POLICY).unwrap();
        cluster.sh("nomad namespace apply swarm; nomad acl policy apply swarm policy.hcl");
        let token = cluster.json("nomad acl token create -json -policy swarm")["SecretID"].as_str().unwrap().into();
        cluster.variables.insert("NOMAD_TOKEN".into(), token);
        cluster.nodes = NODES.map(|node| (cluster.lay_line(node), cluster.boot(node))).into();
        eventually("two nodes", || {
            cluster.sh("! grep \"Error starting\" *.log && nomad node status").matches(" ready").count() == 2
        });
        cluster
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn configure(&self, name: &str, role: &str, own: &str) {
        let dir = self.dir.path().display();
        let tls = format!(
            "tls {{\nhttp = true\nrpc = true\nverify_https_client = true\nca_file = \"{dir}/nomad-agent-ca.pem\"\n\
             cert_file = \"{dir}/global-{role}-nomad.pem\"\nkey_file = \"{dir}/global-{role}-nomad-key.pem\"\n}}"
        );
        let config = format!("name = \"{name}\"\ndata_dir = \"{dir}/{name}-data\"\n{COMMON}{tls}\n{own}\n");
        std::fs::write(self.path(&format!("{name}.hcl")), config).unwrap();
    }

    fn ports(&self) -> impl Iterator<Item = u16> {
        [4647].into_iter().chain(self.plan.port)
    }

    fn lay_line(&self, node: &str) -> Child {
        let ends = self.ports().map(|port| format!("socat UNIX-LISTEN:{node}.{port},fork TCP:127.0.0.1:{port} & "));
        self.spawn(&(ends.collect::<String>() + "wait"))
    }

    /// With no cgroups in sight, Nomad leaves those of the machine alone.
    fn boot(&self, node: &str) -> Child {
        let client = format!(
            "ports {{ rpc = 5647 }}\nplugin \"raw_exec\" {{\nconfig {{ enabled = true }}\n}}\nclient {{\nenabled = true\n\
             servers = [\"127.0.0.1:4647\"]\nnetwork_interface = \"lo\"\nmemory_total_mb = {}\ncpu_total_compute = 16000\n\
             options = {{\n\"driver.allowlist\" = \"raw_exec\"\n\
             \"fingerprint.denylist\" = \"env_aws,env_gce,env_azure,env_digitalocean,consul,vault\"\n}}\n}}",
            self.plan.memory_mb.unwrap_or(32_000)
        );
        self.configure(node, "client", &client);
        let ends =
            self.ports().map(|port| format!("socat TCP-LISTEN:{port},bind=127.0.0.1,fork UNIX:{node}.{port} & "));
        let hide = if self.plan.shared_disk { "" } else { "mount -t tmpfs none worlds;" };
        let inside = format!(
            "ip link set lo up; umount -Rl /sys/fs/cgroup; {hide} {} nomad agent -config {node}.hcl",
            ends.collect::<String>()
        );
        self.sh(&format!("mkdir -p {node} bin; cp -n {EXE} bin/"));
        let variables = self.plan.variables.iter().map(|(name, value)| format!("{name}={value} ")).collect::<String>();
        self.spawn(&format!(
            "exec env -i PATH=$PWD/bin:$PATH HOME=$PWD/{node} LANG=C.UTF-8 NODE={node} {variables} \
             unshare --net --pid --fork --mount-proc --kill-child sh -c '{inside}' >> {node}.log 2>&1"
        ))
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.dir.path()).stdin(Stdio::null());
        command.envs(&self.variables).env("NOMAD_TOKEN", &self.admin);
        command
    }

    fn spawn(&self, script: &str) -> Child {
        self.command(script).process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    fn try_sh(&self, script: &str) -> Ran {
        ran(&mut self.command(script))
    }

    /// As Nomad's administrator.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.try_sh(script);
        assert_eq!(ran.code, 0, "{script}: {ran:#?}");
        ran.out.trim_end().into()
    }

    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.sh(script)).unwrap()
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.json("nomad operator api '/v1/jobs?namespace=swarm'").as_array().unwrap().clone()
    }

    fn node(&mut self, name: &str) -> &mut (Child, Child) {
        &mut self.nodes[NODES.iter().position(|node| *node == name).unwrap()]
    }

    /// Nothing gets through, and no connection is closed.
    pub fn cut(&mut self, node: &str, is_cut: bool) {
        kill_process_group(Pid::from_child(&self.node(node).0), if is_cut { Signal::STOP } else { Signal::CONT })
            .unwrap();
    }

    /// As when its power fails.
    pub fn kill(&mut self, node: &str) {
        let (_, machine) = self.node(node);
        machine.kill().and_then(|()| machine.wait()).unwrap();
    }

    pub fn world(&self, config: &str) -> World {
        let mut world = World::new(config);
        world.environment.extend(self.variables.clone());
        world
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.try_sh("grep -hE 'ERROR' *.log | tail -n 5 | cut -c1-300; nomad job status").out);
        }
        NODES.iter().take(self.nodes.len()).for_each(|node| self.kill(node));
    }
}
