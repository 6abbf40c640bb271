//! The whole system in one process: the functions' own handlers and store code, over an embedded DynamoDB.
//!
//! The stream and the queues are in memory, so a crash loses what they hold. A file, the ledger, gives the time of the
//! oldest event that they may hold. The next start runs a repair job from that time, which brings the work back.

pub mod database;
pub mod files;
pub mod queues;
pub mod stream;

mod durable;
mod fair_groups;
mod folder;
mod group_commit;
mod host;
mod ledger;
mod pollers;
mod row_writes;
mod shared_stream;
mod transactions;
mod worker;

pub use host::{ADMIN_KEY_FILE, AwsAccount, Host, KEY_RING_FILE, Options, SOURCE_RING_FILE};

/// None of these locks guards an invariant that a panic could break halfway.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
