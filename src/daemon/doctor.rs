//! Rehearses the night: whatever would stop a swarm, tried now. No model is asked anything.

use std::time::Duration;

use bytesize::ByteSize;
use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};

use super::{Project, preflight};
use crate::{
    agent::{Agent, Duty},
    api::Diagnosis,
    github::{Access, GitHub},
    model::{text::tail, *},
    system::{Environment, Home},
    workspace::Workspace,
};

fn finding(what: &str, result: Result<String>) -> Diagnosis {
    Diagnosis { what: what.into(), ok: result.is_ok(), detail: result.unwrap_or_else(|error| format!("{error:#}")) }
}

/// The quick part is done at once. What is returned runs programs, under the config as it is filed.
pub fn examine(
    home: &Home,
    machine: &MachineSettings,
    project: &Project,
    environment: Environment,
    troubles: Vec<String>,
) -> impl FnOnce() -> Vec<Diagnosis> + use<> {
    let (machine, room) = (machine.clone(), project.swarm.room());
    let (with_tokens, environment) = (environment.clone(), super::environment::cleaned(environment));
    let (checked, of_runs) = (preflight::check(home, project, &environment), environment.clone());
    let agents: Vec<_> = checked.iter().flat_map(|it| &it.agents).map(|agent| agent.name.clone()).collect();
    let parts = super::environment::part(environment, &project.filed_commands, project.filed_commands.uses_cluster());
    let workspace = Workspace {
        nomad: parts.nomad,
        // It checks the user's own base, since nothing may have been fetched yet.
        commands: Commands { forge: None, ..project.filed_commands.clone() }.into(),
        environment: parts.of_runs,
        ..project.workspace()
    };
    let (timeout, peak) = (project.swarm.state().settings.limits.check_timeout, project.swarm.expected_peak());
    let alerts = match (&troubles[..], text::list(machine.alerts.channels())) {
        ([], none) if none.is_empty() => {
            Ok("none is set under [alerts] in your own config.toml, so nothing will wake you".into())
        }
        ([], channels) => Ok(format!("they go to {channels}. `swarmdeck doctor --alert` sends one")),
        (troubles, _) => Err(eyre!(troubles.join("\n"))),
    };
    move || {
        let Workspace { root, commands, .. } = &workspace;
        let probed = checked.and_then(|checked| preflight::probe(root, commands, &of_runs, checked.sandboxed));
        let mut findings =
            vec![finding("project", probed.map(|()| "git, the config and the tickets are in order".into()))];
        let mut confined = false;
        for name in &agents {
            let Ok(agent) = Agent::find(
                &workspace.home,
                &workspace.commands,
                Some(name),
                Duty::Write,
                &workspace.root,
                &workspace.environment,
            ) else {
                continue;
            };
            confined |= agent.is_sandboxed();
            findings.extend(
                agent
                    .examine(&workspace.environment)
                    .into_iter()
                    .map(|(what, result)| finding(&format!("{name} {what}"), result)),
            );
        }
        if findings[0].ok {
            findings.extend(checks(&workspace, confined, timeout));
        }
        if workspace.commands.uses_cluster() {
            findings
                .extend(workspace.examine_cluster(&agents).into_iter().map(|(what, result)| finding(&what, result)));
        }
        let forge = preflight::find_forge(root, commands, &machine, &with_tokens);
        findings.push(finding("github", forge.and_then(|forge| reach_github(forge, &workspace))));
        let Room { memory: Memory { available, .. }, floor, disk_short, .. } = room;
        let spare = available.checked_sub(floor).ok_or_else(|| {
            eyre!("{} is free, below the floor. Close something, or lower min_free_memory", ByteSize(available))
        });
        findings.push(finding(
            "memory",
            spare.map(|spare| format!("room for {} agents of {}", spare / peak.max(1), ByteSize(peak))),
        ));
        let disk = disk_short.map_or(Ok("above min_free_disk".into()), |free| Err(eyre!("{}", Hold::Disk(free))));
        findings.push(finding("disk", disk));
        findings.push(finding("alerts", alerts));
        findings
    }
}

fn checks(workspace: &Workspace, confined: bool, timeout: Duration) -> Vec<Diagnosis> {
    let commands = &workspace.commands;
    let steps = [
        ("sandbox", confined.then_some("true")),
        ("setup", commands.setup.as_deref()),
        ("verify", commands.verify.as_deref()),
    ];
    let run = |command: &str| {
        let (exit, output) = workspace.rehearse(command, confined, timeout)?;
        ensure!(exit == Exit::Code(0), "`{command}` {exit} on {}:\n{}", commands.base, tail(&output, 1500));
        Ok(format!("`{command}` passes on {}{}", commands.base, if confined { ", confined" } else { "" }))
    };
    let mut findings: Vec<_> =
        steps.into_iter().filter_map(|(what, command)| Some(finding(what, run(command?)))).collect();
    findings.extend(
        commands.verify.is_none().then(|| finding("verify", Ok("none is set, so work lands unchecked".into()))),
    );
    workspace.discard(&Place::Rehearsal);
    findings
}

fn reach_github(found: Option<(Forge, Access)>, workspace: &Workspace) -> Result<String> {
    let Some((forge, access)) = found else { return Ok("not used, so work lands on this machine only".into()) };
    let (github, base) = (GitHub::new(forge, access)?, &workspace.commands.base);
    github.watch(base, &[], &[])?;
    workspace.remote(&github.forge, &github.access.token).tip(base)?;
    Ok(format!("the API and git both read {}", github.forge))
}
