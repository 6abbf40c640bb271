//! Sends deliveries to their endpoints, from the main and the slow queue.
//!
//! | Module | Job |
//! |---|---|
//! | This file | Handles a batch of messages, and tells the queue what becomes of each. |
//! | `task` | Works on one message's delivery until there is nothing more to do for now. |
//! | `invocation` | Holds what the tasks of a batch share. |
//! | `stages` | Makes one try of a delivery: admit, prepare, claim, send, record. |
//! | `backlog`, `slots`, `order` | Let a delivery rest, keep to a rate limit, and wake the next of an ordering key. |
//! | `settle` | Does what a finished try still owes, such as a notice or a switch-off. |
//! | `health`, `profiles` | Write an endpoint's health, and cache it with the endpoint's configuration. |
//!
//! A sender claims a delivery before it sends, with a lease that outlasts its invocation. Every step can run twice.

mod backlog;
mod counting;
mod health;
mod invocation;
mod order;
mod profiles;
mod settle;
mod slots;
mod stages;
mod task;

use std::{sync::Arc, time::Duration};

use ambient::Ambient;
use backlog::Announcements;
use destinations::{Destinations, Transport};
use futures::future::join_all;
use invocation::Invocation;
use keyring::Keyring;
use model::Time;
use profiles::{Profile, Profiles};
use queue::{Entry, Lane, Message, Queue, Received, Wake};
use routing::Router;
use scheduling::Scheduler;
use settings::Settings;
use slots::Slots;
use store::Store;
use task::Task;
use telemetry::Telemetry;

/// A fault on our side. Whatever a destination does wrong is a [`model::Verdict`] instead.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Queue(#[from] queue::Error),
    #[error(transparent)]
    Routing(#[from] routing::Error),
    #[error(transparent)]
    Scheduling(#[from] scheduling::Error),
    #[error(transparent)]
    Keyring(#[from] keyring::Error),
    #[error(transparent)]
    Destinations(#[from] destinations::Fault),
}

/// What becomes of a message once its task has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Disposition {
    Delete,
    ReceiveAgainIn(Duration),
    MoveToSlowQueue,
}

pub struct Sender {
    store: Store,
    queue: Queue,
    keyring: Keyring,
    destinations: Destinations,
    settings: Arc<Settings>,
    ambient: Ambient,
    telemetry: Telemetry,
    profiles: Profiles,
    router: Router,
    scheduler: Scheduler,
    announcements: Announcements,
    slots: Slots,
}

impl Sender {
    pub fn new(
        store: &Store,
        queue: &Queue,
        keyring: Keyring,
        transport: Arc<dyn Transport>,
        settings: &Arc<Settings>,
        ambient: &Ambient,
        telemetry: &Telemetry,
    ) -> Self {
        Self {
            store: store.clone(),
            queue: queue.clone(),
            keyring,
            destinations: Destinations::new(transport, settings, ambient),
            settings: settings.clone(),
            ambient: ambient.clone(),
            telemetry: telemetry.clone(),
            profiles: Profiles::new(store, ambient),
            router: Router::new(store, queue, ambient, settings),
            scheduler: Scheduler::new(store, queue, ambient),
            announcements: Announcements::new(ambient),
            slots: Slots::new(ambient),
        }
    }

    /// Lets it send to endpoints in AWS, by assuming their roles from `account`.
    #[must_use]
    pub fn reaching_aws_from(mut self, account: Option<Arc<destinations::aws::Account>>) -> Self {
        if let Some(account) = account {
            self.destinations.reach_aws_from(account);
        }
        self
    }

    /// Works on all the messages of a batch at once, in an invocation that ends at `deadline`. Returns the ids of the
    /// messages that must stay in the queue.
    pub async fn handle(&self, messages: &[Received], deadline: Time) -> Vec<String> {
        let invocation = Invocation::new(deadline, self.telemetry.report("sender"));
        let begun = join_all(messages.iter().map(|message| self.begin(message, &invocation))).await;

        let mut kept = Vec::new();
        let mut slow = Vec::new();
        let mut running = Vec::new();
        for (message, begun) in messages.iter().zip(begun) {
            match begun {
                Some((task, profile)) if task.belongs_in_slow_queue(&profile) => slow.push(task),
                Some((task, profile)) => running.push(self.run(task, profile)),
                None => kept.push(message.id.clone()),
            }
        }
        let (not_moved, waiting) = tokio::join!(self.move_to_slow_queue(&slow), join_all(running));
        kept.extend(not_moved);
        kept.extend(waiting.into_iter().flatten());

        invocation.report.emit(self.ambient.now());
        kept
    }

    /// Reads a message and its endpoint's profile. Returns `None` after a fault, and the message then comes again.
    async fn begin<'a>(&'a self, message: &'a Received, invocation: &'a Invocation) -> Option<(Task<'a>, Profile)> {
        match Wake::read(&message.body) {
            Ok(wake) => {
                let task = Task::new(self, message, wake, invocation);
                match task.initial_profile().await {
                    Ok(profile) => return Some((task, profile)),
                    Err(error) => invocation.report.fault(&task, &error),
                }
            }
            Err(error) => invocation.report.fault(&message.id, &error),
        }
        self.queue.back_off(message).await;
        None
    }

    /// Runs a task. Returns the id of its message if that must stay in the queue.
    async fn run(&self, mut task: Task<'_>, profile: Profile) -> Option<String> {
        match Box::pin(task.run(profile)).await {
            Ok(Disposition::Delete) => return None,
            Ok(Disposition::MoveToSlowQueue) => {
                return self.move_to_slow_queue(std::slice::from_ref(&task)).await.pop();
            }
            Ok(Disposition::ReceiveAgainIn(wait)) => {
                // If this fails, the message still comes back, after the queue's own visibility timeout.
                if let Err(error) = self.queue.defer(task.message, wait).await {
                    task.invocation.report.fault(&task, &error);
                }
            }
            Err(error) => {
                task.invocation.report.fault(&task, &error);
                Box::pin(task.mark_errored()).await;
                self.queue.back_off(task.message).await;
            }
        }
        Some(task.message.id.clone())
    }

    /// Copies the messages of unclaimed deliveries to the slow queue. Returns the ids of those that must stay.
    async fn move_to_slow_queue(&self, tasks: &[Task<'_>]) -> Vec<String> {
        let copy =
            |task: &Task| Entry { group: task.wake.tenant.clone(), body: task.message.body.clone(), delay_seconds: 0 };
        let copies: Vec<_> = tasks.iter().map(copy).collect();
        let sent = self.queue.send(Lane::Slow, &copies).await;

        let mut kept = Vec::new();
        for task in tasks {
            match &sent {
                Ok(()) => task.trace("to the slow queue"),
                Err(error) => {
                    task.invocation.report.fault(task, error);
                    self.queue.back_off(task.message).await;
                    kept.push(task.message.id.clone());
                }
            }
        }
        kept
    }
}
