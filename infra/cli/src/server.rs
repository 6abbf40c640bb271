//! The HTTP server of `dev` and `listen`. It closes the connections of clients that keep it waiting, and leaves most of
//! the process's file descriptors to the database and to deliveries.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::Request,
    response::Response,
    serve::Listener,
};
use futures::{StreamExt, stream};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::{Instant, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::descriptors;

/// How long a client may take to send a request's head, or its body, or to start its next request.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(20);
/// This timeout applies instead while the server is full and a new connection is waiting.
const CLIENT_TIMEOUT_WHEN_FULL: Duration = Duration::from_millis(500);
/// A body that moves at least this fast, in either direction, does not count against the timeout.
const SLOWEST_BYTES_PER_SECOND: f64 = 32.0 * 1024.0;

/// Serves until `stop` is cancelled, and then until the requests under way are answered.
pub async fn serve(mut listener: TcpListener, routes: Router, stop: CancellationToken) {
    let slots = Arc::new(Semaphore::new(descriptors::most_client_connections()));
    let timeout = watch::Sender::new(CLIENT_TIMEOUT);
    let connections = TaskTracker::new();
    let accepting = async {
        loop {
            // Unlike the listener's own, this `accept` waits and tries again after an error.
            let (socket, _) = Listener::accept(&mut listener).await;
            let slot = free_slot(&slots, &timeout).await;
            let serving = serve_connection(socket, routes.clone(), timeout.clone(), stop.clone());
            connections.spawn(async move {
                serving.await;
                drop(slot);
            });
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn free_slot(slots: &Arc<Semaphore>, timeout: &watch::Sender<Duration>) -> OwnedSemaphorePermit {
    if let Ok(slot) = slots.clone().try_acquire_owned() {
        return slot;
    }
    timeout.send_replace(CLIENT_TIMEOUT_WHEN_FULL);
    let slot = slots.clone().acquire_owned().await.expect("the semaphore is never closed");
    timeout.send_replace(CLIENT_TIMEOUT);
    slot
}

async fn serve_connection(
    socket: TcpStream,
    routes: Router,
    timeout: watch::Sender<Duration>,
    stop: CancellationToken,
) {
    let _ = socket.set_nodelay(true);
    let client = ClientTimer::started();
    let service = service_fn(|request| answer(routes.clone(), request, client.clone()));
    let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    tokio::select! {
        // The connection is polled first, so that a client whose bytes have arrived is not timed out.
        biased;
        _ = connection.as_mut() => {}
        () = client.overdue(&timeout) => {}
        () = stop.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

async fn answer(routes: Router, request: Request<Incoming>, client: ClientTimer) -> Result<Response, Infallible> {
    client.stop();
    let request = request.map(|body| timed(Body::new(body), client.clone()));
    let response = TowerToHyperService::new(routes).call(request).await?;
    client.start();
    client.allow_for(response.body().size_hint().lower());
    Ok(response)
}

/// The client's time runs from when a handler first asks for the body until the body has ended.
fn timed(body: Body, client: ClientTimer) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let mut chunks = body.into_data_stream();
    let mut has_started = false;
    Body::from_stream(stream::poll_fn(move |context| {
        if !has_started {
            has_started = true;
            client.start();
        }
        let next = std::task::ready!(chunks.poll_next_unpin(context));
        match &next {
            Some(Ok(chunk)) => client.allow_for(chunk.len() as u64),
            Some(Err(_)) | None => client.stop(),
        }
        next.into()
    }))
}

/// Since when a connection has been waiting for its client. It is stopped while a handler works.
#[derive(Clone)]
struct ClientTimer(watch::Sender<Option<Instant>>);

impl ClientTimer {
    fn started() -> Self {
        Self(watch::Sender::new(Some(Instant::now())))
    }

    fn start(&self) {
        self.0.send_replace(Some(Instant::now()));
    }

    fn stop(&self) {
        self.0.send_replace(None);
    }

    /// Does not count the time that these bytes take at the slowest rate.
    fn allow_for(&self, bytes: u64) {
        let allowance = Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND);
        self.0.send_modify(|since| *since = since.map(|since| since + allowance));
    }

    /// Returns once the client has kept the server waiting for longer than `timeout`.
    async fn overdue(&self, timeout: &watch::Sender<Duration>) {
        let mut waiting_since = self.0.subscribe();
        let mut timeout = timeout.subscribe();
        loop {
            let allowed = *timeout.borrow_and_update();
            let deadline = waiting_since.borrow_and_update().map(|since| since + allowed);
            let expiry = async {
                match deadline {
                    Some(deadline) => sleep_until(deadline).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = waiting_since.changed() => {}
                _ = timeout.changed() => {}
                () = expiry => return,
            }
        }
    }
}
