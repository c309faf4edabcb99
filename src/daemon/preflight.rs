//! What must be so before a project is started. It spends nothing and makes nothing.

use std::{collections::HashSet, path::Path, sync::Arc};

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};

use super::Project;
use crate::{
    agent::{Agent, Duty},
    git::{Git, Objects},
    github::{self, Access},
    model::*,
    nomad::Nomad,
    project::Config,
    swarm::usual_routes,
    system::{Environment, Home, sandbox},
    workspace::Workspace,
};

pub fn check_repository(project: &Project) -> Result<()> {
    let root = project.root.display();
    ensure!(
        Objects::open(&project.root)?.has_commits(),
        "the repository at {root} has no commits, so there is nothing to branch from. Make a first commit"
    );
    Ok(())
}

pub struct Checked {
    /// Those that are needed, the default one first.
    pub agents: Vec<AgentLabel>,
    /// Among the agents that are installed.
    pub usual_routes: Vec<Route>,
    pub sandboxed: bool,
}

/// What can be told at once. [`probe`] and [`find_forge`] have the rest, which runs programs.
pub fn check(home: &Home, project: &Project, environment: &Environment) -> Result<Checked> {
    if let Some(problem) = project.config_problem.as_ref().or(project.tickets_problem.as_ref()) {
        bail!("{problem}");
    }
    check_repository(project)?;
    let (commands, config) = (&project.filed_commands, Config::path(&project.root));
    let (objects, base) = (Objects::open(&project.root)?, &commands.base);
    ensure!(
        objects.tip(base).is_some() && base != INTEGRATION,
        "{}: `base` is {base}, which is no local branch of yours. Create it, or name another",
        config.display()
    );
    ensure!(
        objects.tip("swarm").is_none(),
        "the branch `swarm` keeps git from making branches under swarm/. Rename it with `git branch -m swarm NAME`"
    );
    let mut sandboxed = false;
    let mut find = |name: Option<&str>| {
        let routed = commands.routes.iter().find(|route| name.is_some() && route.agent.as_deref() == name);
        let elsewhere = routed.and_then(|route| route.runner).unwrap_or(commands.runner) == Runner::Cluster;
        let agent = Agent::find(
            home,
            commands,
            name,
            if elsewhere { Duty::WriteElsewhere } else { Duty::Write },
            &project.root,
            environment,
        );
        agent.inspect(|agent| sandboxed |= agent.is_sandboxed()).map(|agent| agent.label())
    };
    // The default agent need not exist while no ticket uses it.
    let mut agents = vec![find(None).unwrap_or_default()];
    agents.extend(
        commands
            .fallback
            .as_deref()
            .map(|name| find(Some(name)))
            .transpose()
            .map_err(|error| eyre!("{}: {error:#}", config.display()))?,
    );
    let duty = |role| if role == Role::Work { Duty::Write } else { Duty::Read };
    let try_as = |name: &str, role| Agent::find(home, commands, Some(name), duty(role), &project.root, environment);
    let usual =
        if commands.agent.is_none() { usual_routes(|name, role| try_as(name, role).is_ok()) } else { Vec::new() };
    let in_routes = |error| eyre!("{}: [[routes]]: {error:#}", config.display());
    for route in commands.routes.iter().chain(&usual) {
        route.design.iter().try_for_each(|name| try_as(name, Role::Design).map(drop)).map_err(in_routes)?;
        let agent = route.agent.as_deref().map(|name| find(Some(name))).transpose().map_err(in_routes)?;
        agents.extend(agent.filter(|agent| !agents.contains(agent)));
    }
    if commands.orchestrator.is_some() || !commands.schedules.is_empty() {
        let workspace = Workspace {
            commands: commands.clone().into(),
            environment: environment.clone().into(),
            ..project.workspace()
        };
        super::errand::orchestrator(&workspace)
            .map_err(|error| eyre!("{}: [orchestrator]: {error:#}", config.display()))?;
    }
    let mut checked = HashSet::new();
    for ticket in project
        .swarm
        .records()
        .values()
        .filter(|record| !record.stage.is_finished() && !record.ticket.draft)
        .map(|record| &record.ticket)
    {
        let place = |key| project.tickets.place(&ticket.id, key);
        ensure!(
            Objects::is_branch_name(&ticket.branch()),
            "{}: git refuses {:?} as a branch name. Choose another",
            place("branch"),
            ticket.branch()
        );
        if checked.insert(&ticket.agent) {
            let agent = find(ticket.agent.as_deref()).map_err(|error| {
                eyre!(
                    "{}: {error:#}",
                    if ticket.agent.is_some() { place("agent") } else { config.display().to_string() }
                )
            })?;
            agents.extend(Some(agent).filter(|agent| !agents.contains(agent)));
        }
    }
    let in_config = |error| eyre!("{}: [[reviewers]]: {error:#}", config.display());
    for name in commands.reviewers.iter().filter_map(Reviewer::agent) {
        Agent::find(home, commands, Some(name), Duty::Read, &project.root, environment).map_err(in_config)?;
    }
    super::pulls::bots(home, commands).map_err(in_config)?;
    Ok(Checked { agents, usual_routes: usual, sandboxed })
}

pub fn probe(root: &Path, commands: &Commands, environment: &Environment, sandboxed: bool) -> Result<()> {
    Git::new(root, Arc::new(environment.clone())).check_identity()?;
    // A name that does not resolve may be a passing fault.
    if let Some(Err(error)) = commands.uses_cluster().then(|| Nomad::new(environment))
        && !error.is::<Outage>()
    {
        return Err(error);
    }
    if sandboxed {
        sandbox::check(environment).map_err(|error| eyre!("no sandbox can be made here ({error:#}). Allow unprivileged user namespaces, or set permissions = \"bypass\" in {}", Config::path(root).display()))?;
    }
    Ok(())
}

/// The repository on GitHub, if the project has one. `environment` still has its tokens.
pub fn find_forge(
    root: &Path,
    commands: &Commands,
    machine: &MachineSettings,
    environment: &Environment,
) -> Result<Option<(Forge, Access)>> {
    let objects = Objects::open(root)?;
    let discover = |remote: &String| github::discover(remote, &objects.remote_urls(remote), machine, environment);
    let Some(forge) = commands.github.remote.as_ref().and_then(discover) else {
        if let Some(reviewer) = commands.reviewers.iter().find(|reviewer| reviewer.agent().is_none()) {
            let config = Config::path(root);
            bail!(
                "{}: {} reviews on GitHub, which this project does not use. Add the remote, or remove the reviewer",
                config.display(),
                reviewer.name()
            );
        }
        return Ok(None);
    };
    let access = Access::find(&forge, machine, environment).map_err(|why| eyre!(why))?;
    Ok(Some((forge, access)))
}
