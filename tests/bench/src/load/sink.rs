//! The receiver: it verifies each request with the Standard Webhooks library, and notes when each delivery came.

use std::{
    collections::HashMap,
    convert::Infallible,
    ops::RangeInclusive,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use bytes::Bytes;
use harness::{Authority, Dns};
use http::{Request, Response, StatusCode, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use standardwebhooks::Webhook;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    task::JoinSet,
};

use crate::payloads::SEQUENCE;

pub(crate) const SECRET: &str = "whsec_YmVuY2htYXJrcy1zaWduLXdpdGgtdGhpcy1rZXk=";
const SLOW: Duration = Duration::from_secs(10);

const REALISTIC_MILLIS: RangeInclusive<u64> = 50..=200;

/// How a receiver is reached, and when it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receiving {
    AtOnce,
    OverHttps,
    /// It answers after 50 to 200 ms, so the requests of one batch end at different times.
    Realistically,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// By the event's number and the endpoint's.
    pub(crate) arrivals: HashMap<(usize, usize), Instant>,
    pub(crate) duplicates: usize,
    pub(crate) unverified: usize,
    /// Of request lines, headers and bodies.
    pub(crate) bytes: usize,
}

pub(crate) struct Sink {
    base: String,
    state: Arc<State>,
    _server: JoinSet<()>,
}

struct State {
    webhook: Webhook,
    receiving: Receiving,
    tally: Mutex<Tally>,
}

impl Sink {
    pub(crate) async fn start(receiving: Receiving) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let name =
            (receiving == Receiving::OverHttps).then(|| Dns::shared().name_for(&[std::net::Ipv4Addr::LOCALHOST]));
        let acceptor = name.as_ref().map(|name| Authority::trusted().acceptor(name));
        let origin = name.map_or("http://127.0.0.1".into(), |name| format!("https://{name}"));
        let base = format!("{origin}:{}", listener.local_addr()?.port());
        let state = Arc::new(State { webhook: Webhook::new(SECRET)?, receiving, tally: Mutex::default() });
        let (mut server, shared) = (JoinSet::new(), state.clone());
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (state, acceptor, _) = (shared.clone(), acceptor.clone(), stream.set_nodelay(true));
                connections.spawn(async move {
                    match acceptor {
                        None => serve(stream, state).await,
                        Some(acceptor) => serve(acceptor.accept(stream).await.ok()?, state).await,
                    }
                });
            }
        });
        Ok(Self { base, state, _server: server })
    }

    pub(crate) fn url(&self, endpoint: usize) -> String {
        format!("{}/{endpoint}", self.base)
    }

    /// It answers after ten seconds, and what it gets is not tallied.
    pub(crate) fn slow_url(&self) -> String {
        format!("{}/slow", self.base)
    }

    /// It answers 404, and what it gets is not tallied.
    pub(crate) fn refusing_url(&self) -> String {
        format!("{}/refusing", self.base)
    }

    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.state.tally()
    }

    /// Waits for `count` deliveries, or until none has come for `patience`.
    pub(crate) async fn wait_for(&self, count: usize, patience: Duration) {
        let mut progress = (0, Instant::now());
        while progress.0 < count && progress.1.elapsed() < patience {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let arrived = self.tally().arrivals.len();
            if arrived > progress.0 {
                progress = (arrived, Instant::now());
            }
        }
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, state: Arc<State>) -> Option<()> {
    let service = service_fn(|request| state.receive(request));
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok()
}

impl State {
    async fn receive(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let Ok(endpoint) = head.uri.path()[1..].parse() else {
            let mut response = Response::default();
            match head.uri.path() {
                "/slow" => tokio::time::sleep(SLOW).await,
                _ => *response.status_mut() = StatusCode::NOT_FOUND,
            }
            return Ok(response);
        };
        self.count(endpoint, &head, &body);
        if self.receiving == Receiving::Realistically {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(REALISTIC_MILLIS))).await;
        }
        Ok(Response::new("ok".into()))
    }

    fn count(&self, endpoint: usize, head: &Parts, body: &[u8]) {
        let event = sequence(body).filter(|_| self.webhook.verify(body, &head.headers).is_ok());
        let head_bytes: usize = head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4).sum();
        let mut tally = self.tally();
        tally.bytes += "POST / HTTP/1.1\r\n\r\n".len() + head_bytes + body.len();
        match event {
            None => tally.unverified += 1,
            Some(event) if tally.arrivals.contains_key(&(event, endpoint)) => tally.duplicates += 1,
            Some(event) => drop(tally.arrivals.insert((event, endpoint), Instant::now())),
        }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn sequence(body: &[u8]) -> Option<usize> {
    let digits = body.strip_prefix(SEQUENCE.as_bytes())?.split(|byte| *byte == b',').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}
