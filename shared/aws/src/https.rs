//! Connections to AWS go through reqwest, so that a binary has one HTTP client and reads no certificates from disk.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::{
    http::{HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
    runtime_components::RuntimeComponents,
};
use aws_smithy_types::{body::SdkBody, byte_stream::ByteStream};
use bytes::Bytes;
use http::{Request, Response};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::sync::Semaphore;

use crate::Error;

/// AWS's load balancers close a connection that has been idle for a minute, so this stays below that.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// This limits the calls that the process makes at once, since each may need a connection of its own. A function has only
/// 1,024 file descriptors, and may have to finish all those TLS handshakes within one attempt's timeout on a small share of a CPU.
static CALLS: Semaphore = Semaphore::const_new(64);

/// TLS with the bundled roots, and any in `extra_pem`.
pub fn tls_config(extra_pem: Option<&str>) -> Result<ClientConfig, Error> {
    let unusable = |cause: &dyn std::fmt::Display| Error::new("reading the extra CA certificates", cause);
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    for certificate in CertificateDer::pem_slice_iter(extra_pem.unwrap_or_default().as_bytes()) {
        roots.add(certificate.map_err(|error| unusable(&error))?).map_err(|error| unusable(&error))?;
    }
    if extra_pem.is_some() && roots.len() == webpki_roots::TLS_SERVER_ROOTS.len() {
        return Err(unusable(&"the text holds no PEM certificate"));
    }
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone and is small"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let versions = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::new("setting up TLS", error))?;
    Ok(versions.with_root_certificates(roots).with_no_client_auth())
}

/// A pool of connections. It is made for the first call, since many invocations never call some of the services.
#[derive(Debug, Clone, Default)]
pub struct Https(Arc<Mutex<Option<Arc<reqwest::Client>>>>);

impl Https {
    pub(crate) async fn send(&self, request: Request<Bytes>) -> Result<Response<Vec<u8>>, BoxError> {
        let _call = CALLS.acquire().await?;
        let pool = self.pool()?;
        let answer = exchange(&pool, request).await;
        // If Lambda froze the function, the pool's other connections are dead too. Each would use up one of the call's
        // attempts, so the whole pool is dropped.
        if answer.is_err() {
            self.lock().take_if(|current| Arc::ptr_eq(current, &pool));
        }
        answer
    }

    async fn send_for_sdk(self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let (head, body) = request.try_into_http1x()?.into_parts();
        let body = ByteStream::new(body).collect().await?.into_bytes();
        let answer = self.send(Request::from_parts(head, body)).await?;
        Ok(answer.map(SdkBody::from).try_into()?)
    }

    fn pool(&self) -> Result<Arc<reqwest::Client>, Error> {
        let mut pool = self.lock();
        match &*pool {
            Some(open) => Ok(open.clone()),
            None => Ok(pool.insert(empty_pool()?).clone()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Arc<reqwest::Client>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client with no connections yet, which follows no redirect.
pub fn empty_pool() -> Result<Arc<reqwest::Client>, Error> {
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls_config(None)?)
        .redirect(reqwest::redirect::Policy::none())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build();
    client.map(Arc::new).map_err(|error| Error::new("setting up HTTPS", error))
}

async fn exchange(pool: &reqwest::Client, request: Request<Bytes>) -> Result<Response<Vec<u8>>, BoxError> {
    let mut response = pool.execute(request.try_into()?).await?;
    let mut answer = Response::new(Vec::new());
    *answer.status_mut() = response.status();
    *answer.headers_mut() = std::mem::take(response.headers_mut());
    *answer.body_mut() = response.bytes().await?.into();
    Ok(answer)
}

impl HttpConnector for Https {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let sending = self.clone().send_for_sdk(request);
        HttpConnectorFuture::new(async { sending.await.map_err(ConnectorError::io) })
    }
}

impl HttpClient for Https {
    fn http_connector(&self, _: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
