//! `doctor`, `clean` and `service install`.

use std::process::ExitCode;

use color_eyre::Result;

use super::output::{Output, slowly};
use crate::{
    api::{Client, Diagnosis, Request},
    system::{environment, service},
};

pub fn doctor(client: &Client, out: Output) -> Result<ExitCode> {
    let findings: Vec<Diagnosis> =
        slowly("Trying everything", || client.call(Request::Doctor { environment: environment() }))?;
    out.print(&findings, |findings| findings.iter().map(Diagnosis::to_string).collect())?;
    Ok(if findings.iter().all(|finding| finding.ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn clean(client: &Client, out: Output) -> Result<()> {
    out.print(&slowly("Cleaning", || client.call::<Vec<String>>(Request::Clean))?, |lines| lines.join("\n"))
}

pub fn install_service(client: &Client, out: Output) -> Result<()> {
    // The service's daemon can only start once this one has made way. The agents carry on.
    super::daemon::halt(client)?;
    let service::Installed { path, warning } = service::install(client.home())?;
    out.print(&serde_json::json!({"path": path, "warning": warning}), |_| {
        format!("Wrote and started {}\n{}", path.display(), warning.as_deref().unwrap_or("It will outlive a logout."))
    })
}

pub fn test_alert(client: &Client, out: Output) -> Result<()> {
    let channels = crate::project::machine_settings(client.home())?.alerts.channels();
    let config = client.home().config().join("config.toml");
    color_eyre::eyre::ensure!(
        !channels.is_empty(),
        "no channel is set. Add one under [alerts] in {}",
        config.display()
    );
    client.call::<()>(Request::TestAlert)?;
    out.print(&channels, |channels| {
        format!(
            "An alert is on its way to {}. If it fails, `swarmdeck status` says why.",
            crate::model::text::list(channels)
        )
    })
}
