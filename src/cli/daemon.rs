//! `daemon status` and `daemon stop`. Neither starts one.

use std::{fs::File, process::ExitCode};

use color_eyre::Result;
use serde_json::json;

use super::output::Output;
use crate::{
    api::{Client, DaemonInfo, Request, Stopped},
    model::text::table,
};

fn ask<T: serde::de::DeserializeOwned>(client: &Client, request: Request) -> Result<Option<T>> {
    match Client::new(client.home(), client.project().clone(), false).call(request) {
        Err(error) if error.is::<Stopped>() => Ok(None),
        result => result.map(Some),
    }
}

pub fn status(client: &Client, out: Output) -> Result<ExitCode> {
    let Some(info) = ask::<DaemonInfo>(client, Request::Info)? else {
        out.print(&json!({"pid": null}), |_| "The daemon is not running. Any other command starts it.".into())?;
        return Ok(ExitCode::FAILURE);
    };
    out.print(&info, |info| {
        let rows = info
            .projects
            .iter()
            .map(|project| [project.name.clone(), project.signal.to_string(), project.root.display().to_string()]);
        format!("pid {}, version {}\n{}", info.pid, info.version, table(&rows.collect::<Vec<_>>()))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Returns whether one was running.
pub fn halt(client: &Client) -> Result<bool> {
    let stopped = ask::<()>(client, Request::Shutdown)?.is_some();
    if stopped {
        // It holds this lock until its process ends. One that another client has started since may hold it next.
        let lock = File::open(client.home().daemon_lock())?;
        while lock.try_lock_shared().is_err() && !client.home().daemon_socket().exists() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }
    Ok(stopped)
}

pub fn stop(client: &Client, out: Output) -> Result<()> {
    let stopped = halt(client)?;
    let text = if stopped { "The daemon has stopped. Its agents carry on." } else { "The daemon was not running." };
    out.print(&json!({"stopped": stopped}), |_| text.into())
}
