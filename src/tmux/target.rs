//! Which pane `-t` means.

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};

use super::{Call, Tmux};
use crate::pane::{Info, Pane, live_panes};

/// tmux keeps these two characters for targets.
pub fn session_name(name: &str) -> String {
    name.replace(['.', ':'], "_")
}

impl Tmux<'_> {
    /// With no panes, scripts expect what tmux says when it has no server.
    pub fn sessions(&self) -> Result<Vec<Info>> {
        let mut panes = live_panes(self.home);
        ensure!(!panes.is_empty(), "no server running on {}", self.home.live().display());
        let names: Vec<_> = panes.iter().map(|pane| pane.label.name.clone()).collect();
        for Info { label, .. } in &mut panes {
            // Two projects may have a ticket of one name.
            let shared = names.iter().filter(|name| **name == label.name).count() > 1;
            label.name = session_name(&match label.project.as_ref().filter(|_| shared) {
                Some(project) => format!("{project}/{}", label.name),
                None => label.name.clone(),
            });
        }
        panes.sort_by(|a, b| a.label.name.cmp(&b.label.name));
        Ok(panes)
    }

    /// `kind` is what the command looks for, as tmux's message names it: a session, a window or a pane.
    pub fn target(&self, call: &Call, kind: &str) -> Result<Info> {
        let panes = self.sessions()?;
        let target = call.value('t').unwrap_or("");
        if let Some(pane) = panes.iter().find(|pane| !target.contains(':') && pane.label.name == session_name(target)) {
            return Ok(pane.clone());
        }
        let (session, window_and_pane) = target
            .split_once(':')
            .or(target.split_once('.').map(|(session, _)| (session, &target[session.len()..])))
            .unwrap_or((target, ""));
        let only =
            |matches: &dyn Fn(&Info) -> bool| match panes.iter().filter(|pane| matches(pane)).collect::<Vec<_>>()[..] {
                [only] => Some(only),
                _ => None,
            };
        let found = match session.split_at_checked(1) {
            None => only(&|pane| Some(&pane.label.key) == self.current.as_ref())
                .or(panes.iter().max_by_key(|pane| pane.created)),
            Some(("=", name)) => only(&|pane| pane.label.name == name),
            Some(("%" | "$" | "@", id)) => only(&|pane| pane.host_pid.to_string() == id),
            _ => {
                only(&|pane| pane.label.name == session).or_else(|| only(&|pane| pane.label.name.starts_with(session)))
            }
        };
        let kind = if target.contains(':') { "session" } else { kind };
        let found = found.ok_or_else(|| {
            eyre!("can't find {kind}: {}", session.strip_prefix('=').filter(|_| kind == "session").unwrap_or(session))
        })?;
        match window_and_pane.split_once('.').unwrap_or((window_and_pane, "")) {
            ("" | "0", "" | "0") => Ok(found.clone()),
            ("" | "0", pane) => bail!("can't find pane: {pane}"),
            (window, _) => bail!("can't find window: {window}"),
        }
    }

    pub fn pane(&self, call: &Call) -> Result<Pane> {
        Ok(Pane::new(self.home, &self.target(call, "pane")?.label.key))
    }
}
