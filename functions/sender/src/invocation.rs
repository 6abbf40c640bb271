//! What the tasks of one batch share.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use model::Time;
use telemetry::Report;

/// With 128 MB of memory, reading, signing and sending a megabyte of body keeps the sender's CPU busy for about this long,
/// by the benchmark's model.
const TIME_FOR_A_MEGABYTE: Duration = Duration::from_millis(200);

pub(crate) struct Invocation {
    /// When the invocation ends.
    pub(crate) deadline: Time,
    pub(crate) report: Report,
    body_bytes: AtomicUsize,
}

impl Invocation {
    pub(crate) fn new(deadline: Time, report: Report) -> Self {
        Self { deadline, report, body_bytes: AtomicUsize::new(0) }
    }

    pub(crate) fn count_body(&self, bytes: usize) {
        self.body_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Returns how long the batch's bodies can have held up any one of its attempts.
    pub(crate) fn time_for_bodies(&self) -> Duration {
        TIME_FOR_A_MEGABYTE.mul_f64(self.body_bytes.load(Ordering::Relaxed) as f64 / 1e6)
    }
}
