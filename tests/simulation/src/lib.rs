//! The real handlers and store code on a virtual clock, with seeded faults at every seam.
//! `docs/contributing/simulation.md` says what it checks and how to run it.
//!
//! One seed gives one run: everything happens on one thread, and all randomness comes from the seed.

mod api;
mod buckets;
mod capacity;
mod cloud;
mod dead_letters;
mod dynamo;
mod faults;
mod format_1;
mod invariants;
mod journal;
mod lambda;
mod limits;
mod mirror;
mod order;
mod parked;
mod planted;
mod pull;
mod receivers;
mod releases;
mod sqs;
mod statements;
mod tenant;
mod usage;
mod workload;
mod world;

pub use api::Response;
pub use cloud::Cloud;
pub use faults::Faults;
pub use invariants::{Rule, Violation};
pub use journal::{Journal, Post};
pub use lambda::{Function, PlannedCrash};
pub use limits::Limits;
pub use planted::Bug;
pub use pull::Pulled;
pub use receivers::{SILENCE, Script};
pub use releases::Neighbour;
pub use tenant::Target;
pub use usage::{BusiestKey, Usage};
pub use workload::{Run, run_seed};
pub use world::{Lateness, Setup, World, simulate};

/// A mutex for state that one thread shares with itself, behind traits that ask for `Sync`.
#[derive(Default)]
pub struct Shared<T>(std::sync::Mutex<T>);

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> std::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
