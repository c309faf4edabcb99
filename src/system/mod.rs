//! The machine: paths, sockets, memory and process trees. The only code that differs by operating system is here.

pub mod clock;
pub mod desktop;
pub mod files;
pub mod http;
pub mod memory;
mod paths;
pub mod process;
pub mod sandbox;
pub mod service;
pub mod socket;
pub mod toml;
pub mod wire;

pub use paths::Home;

/// A process's environment. Variables that are not UTF-8 are left out.
pub type Environment = std::collections::BTreeMap<String, String>;

pub fn environment() -> Environment {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub const IS_LINUX: bool = cfg!(target_os = "linux");

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
