//! How much memory is left.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::model::Memory;

pub fn read() -> color_eyre::Result<Memory> {
    let mut system = System::new()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Memory { available: system.available_memory(), total: system.total_memory() };
    // A cgroup's own "free" counts the file cache as used, though the kernel would give that up.
    let own = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    Ok(
        match system
            .process(own)
            .and_then(|process| process.cgroup_limits())
            .filter(|limits| limits.total_memory < machine.total)
        {
            Some(limits) => Memory {
                available: machine.available.min(limits.total_memory.saturating_sub(limits.rss)),
                total: limits.total_memory,
            },
            None => machine,
        },
    )
}

/// The bytes that the user may still write on the disk that holds this folder.
pub fn free_disk(folder: &std::path::Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
