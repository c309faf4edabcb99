//! `doctor`, `clean` and `service install`.

use std::process::ExitCode;

use color_eyre::Result;

use super::output::Output;
use crate::{
    api::{Client, Diagnosis, Request},
    system::{environment, service},
};

pub fn doctor(client: &Client, out: Output) -> Result<ExitCode> {
    let findings: Vec<Diagnosis> = client.call(Request::Doctor { environment: environment() })?;
    out.print(&findings, |findings| findings.iter().map(Diagnosis::to_string).collect())?;
    Ok(if findings.iter().all(|finding| finding.ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn clean(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call::<Vec<String>>(Request::Clean)?, |lines| lines.join("\n"))
}

pub fn install_service(client: &Client, out: Output) -> Result<()> {
    // The service's daemon can only start once this one has made way. The agents carry on.
    super::daemon::halt(client)?;
    let service::Installed { path, warning } = service::install(client.home())?;
    out.print(&serde_json::json!({"path": path, "warning": warning}), |_| {
        format!("Wrote and started {}\n{}", path.display(), warning.as_deref().unwrap_or("It will outlive a logout."))
    })
}
