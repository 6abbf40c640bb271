//! One connection pool for each host, set of checked addresses and set of certificates. Its client can dial nothing
//! else, so a pooled connection is reused only by a request whose own check passed the same addresses.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use guard::PublicAddr;
use http_body_util::Full;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use lru::LruCache;
use model::Tls;
use settings::Settings;
use tokio_rustls::TlsConnector;

use crate::{Fault, Request, connector::Connector, tls};

/// A function has 1,024 descriptors, and needs some for AWS and DNS.
const USUAL_MOST_SOCKETS: usize = 400;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// If a response has more headers than this, only its status is read.
const MOST_HEADERS: usize = 256;

pub(crate) type Client = hyper_util::client::legacy::Client<Connector, Full<Bytes>>;
type Key = (url::Origin, Vec<PublicAddr>, Option<Arc<Tls>>);

pub(crate) struct Pools {
    usual_tls: TlsConnector,
    operators_roots: Option<String>,
    connect_timeout: Duration,
    most_sockets: usize,
    open: Mutex<OpenPools>,
}

struct OpenPools {
    /// Each pool is kept with the most requests that it has had at once, which is how many sockets it may hold.
    pools: LruCache<Key, (Arc<Client>, usize)>,
    sockets: usize,
}

/// A request's hold on a pool.
pub(crate) struct Loan {
    key: Key,
    client: Arc<Client>,
}

impl Loan {
    pub(crate) fn client(&self) -> &Client {
        &self.client
    }
}

impl Pools {
    pub(crate) fn new(settings: &Settings) -> Result<Self, aws::Error> {
        let operators_roots = settings.extra_ca_certificates.clone();
        Ok(Self {
            usual_tls: Arc::new(aws::tls_config(operators_roots.as_deref())?).into(),
            operators_roots,
            connect_timeout: settings.timeout,
            most_sockets: USUAL_MOST_SOCKETS,
            open: Mutex::new(OpenPools { pools: LruCache::unbounded(), sockets: 0 }),
        })
    }

    pub(crate) fn make_room_for(&mut self, sockets: usize) {
        self.most_sockets = self.most_sockets.max(sockets);
    }

    pub(crate) fn lend(&self, request: &Request<'_>, addresses: Vec<PublicAddr>) -> Result<Loan, Fault> {
        self.loan((request.url.origin(), addresses, request.tls.clone()), None)
    }

    /// Swaps a pool whose connections are stale for an empty one.
    pub(crate) fn renew(&self, stale: Loan) -> Result<Loan, Fault> {
        self.loan(stale.key, Some(&stale.client))
    }

    fn loan(&self, key: Key, stale: Option<&Arc<Client>>) -> Result<Loan, Fault> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let OpenPools { pools, sockets } = &mut *open;
        let (client, peak) =
            pools.try_get_or_insert_mut_ref(&key, || self.new_client(&key).map(|client| (client, 0)))?;
        if stale.is_some_and(|stale| Arc::ptr_eq(stale, client)) {
            *client = self.new_client(&key)?;
        }
        // The pool's own reference stands for the loan being made.
        let grown = Arc::strong_count(client).saturating_sub(*peak);
        *peak += grown;
        *sockets += grown;
        let client = client.clone();
        while *sockets > self.most_sockets {
            let Some((_, (_, closed))) = pools.pop_lru() else { break };
            *sockets -= closed;
        }
        Ok(Loan { key, client })
    }

    fn new_client(&self, (_, addresses, own_tls): &Key) -> Result<Arc<Client>, Fault> {
        let tls = match own_tls {
            Some(own) => {
                let config = tls::config(own, self.operators_roots.as_deref());
                Arc::new(config.map_err(|invalid| Fault(invalid.to_string()))?).into()
            }
            None => self.usual_tls.clone(),
        };
        let connector = Connector { addresses: addresses[..].into(), tls, timeout: self.connect_timeout };
        let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .http1_title_case_headers(true)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(MOST_HEADERS)
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(connector);
        Ok(Arc::new(client))
    }
}
