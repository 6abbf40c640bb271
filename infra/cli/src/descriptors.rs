//! How the process shares out its file descriptors.

/// Clients get a quarter of these.
const WANTED: u64 = 16_384;
const USUAL: u64 = 1024;
/// One invocation of each of the two queues makes up to twenty requests together. With this many descriptors for each,
/// they leave a quarter to the clients, and some for files.
const FOR_EACH_INVOCATION: u64 = 32;
const MOST_DEFAULT_CONCURRENCY: u64 = 128;

/// Raises the limit as far as is wanted and the system allows, and returns it. On macOS it starts at 256.
fn available() -> u64 {
    rlimit::increase_nofile_limit(WANTED).unwrap_or(USUAL).min(WANTED)
}

pub fn most_client_connections() -> usize {
    (available() / 4) as usize
}

pub fn default_concurrency() -> usize {
    (available() / FOR_EACH_INVOCATION).clamp(1, MOST_DEFAULT_CONCURRENCY) as usize
}
