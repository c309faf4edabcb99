//! Plain data that every other part shares. Nothing here decides anything or does IO.

mod agent;
mod alerts;
mod berth;
mod caller;
mod decision;
mod effect;
mod errand;
mod gate;
mod hold;
mod ids;
mod landing;
mod log;
mod paths;
mod project;
mod pull;
mod record;
mod report;
mod review;
mod run;
mod secrets;
mod settings;
mod spend;
mod status;
pub mod text;
mod ticket;

pub use agent::*;
pub use alerts::*;
pub use berth::*;
pub use caller::*;
pub use decision::*;
pub use effect::*;
pub use errand::*;
pub use gate::*;
pub use hold::*;
pub use ids::*;
pub use landing::*;
pub use log::*;
pub use paths::*;
pub use project::*;
pub use pull::*;
pub use record::*;
pub use report::*;
pub use review::*;
pub use run::*;
pub use secrets::*;
pub use settings::*;
pub use spend::*;
pub use status::*;
pub use ticket::*;

/// Gives an enum the lower-case word that people and scripts see, taken from its serde name.
macro_rules! display_as_serde {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
display_as_serde!(
    Signal,
    TicketStatus,
    StageName,
    Delivery,
    MergeMode,
    Role,
    Choice,
    EntryKind,
    GateKind,
    Severity,
    MergeMethod,
    Channel
);
