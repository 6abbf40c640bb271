//! One thread that runs tasks in the order in which they were given.

use std::{io, sync::mpsc};

use tokio::sync::oneshot;

type Task = Box<dyn FnOnce() + Send>;

/// The thread ends once this is dropped.
pub(crate) struct Worker(mpsc::Sender<Task>);

impl Worker {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (tasks, waiting) = mpsc::channel::<Task>();
        std::thread::Builder::new().name(name.into()).spawn(|| waiting.into_iter().for_each(|task| task()))?;
        Ok(Self(tasks))
    }

    /// If the thread has ended, the task is dropped.
    pub(crate) fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        let _ = self.0.send(Box::new(task));
    }

    /// The task runs to its end even if this future is dropped.
    pub(crate) async fn run<T: Send + 'static>(&self, task: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        let (done, result) = oneshot::channel();
        // If the thread has ended, `done` is dropped unsent, and the wait below reports the error.
        self.spawn(move || drop(done.send(task())));
        result.await.map_err(io::Error::other)
    }
}
