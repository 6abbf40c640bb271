//! What Linux's `/proc` says of a process.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

/// `USER_HZ` is 100 on every Linux.
const TICK: Duration = Duration::from_millis(10);

/// CPU time of a process and all its descendants, those that have ended included.
pub(crate) fn tree_cpu(pid: u32) -> Duration {
    let read = |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let stat = read("stat");
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: u32 = fields.skip(11).take(4).filter_map(|field| field.parse::<u32>().ok()).sum();
    let children = read(&format!("task/{pid}/children"));
    TICK * ticks + children.split_whitespace().filter_map(|child| child.parse().ok()).map(tree_cpu).sum::<Duration>()
}

/// CPU time of a process's main thread, to the nanosecond.
pub(crate) fn thread_cpu(pid: u32) -> Result<Duration> {
    let text = fs::read_to_string(format!("/proc/{pid}/schedstat"))?;
    Ok(Duration::from_nanos(text.split_whitespace().next().context("an empty schedstat")?.parse()?))
}

pub(crate) fn peak_mebibytes(pid: u32) -> f64 {
    harness::peak_memory(pid) as f64 / 1024.0 / 1024.0
}
