//! How much memory is left.

use sysinfo::{MemoryRefreshKind, System};

use crate::model::Memory;

pub fn read() -> color_eyre::Result<Memory> {
    let mut system = System::new()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Memory { available: system.available_memory(), total: system.total_memory() };
    // A cgroup's own "free" counts the file cache as used, though the kernel would give that up.
    Ok(match system.cgroup_limits().filter(|limits| limits.total_memory < machine.total) {
        Some(limits) => Memory {
            available: machine.available.min(limits.total_memory.saturating_sub(limits.rss)),
            total: limits.total_memory,
        },
        None => machine,
    })
}
