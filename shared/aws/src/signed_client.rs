//! Calls to a service whose SDK crate is not compiled.

use aws_smithy_runtime_api::box_error::BoxError;
use bytes::Bytes;
use http::{Request, Response};

use crate::{Error, Https, SdkConfig, Service, SignedParts, Signer, retries::Retries};

pub struct SignedClient {
    config: SdkConfig,
    signer: Signer,
    https: Https,
}

impl SignedClient {
    pub fn new(config: &SdkConfig) -> Self {
        Self { config: config.clone(), signer: Signer::new(config), https: Https::default() }
    }

    /// Sends a request whose URI is only a path, with retries. An answer that is not a success becomes an error.
    pub async fn call(
        &self,
        service: &Service,
        operation: &'static str,
        request: Request<Vec<u8>>,
    ) -> Result<Response<Vec<u8>>, Error> {
        let base_url = service.url(&self.config).ok_or_else(|| Error::new(operation, "no AWS region is set"))?;
        let url = format!("{base_url}{}", request.uri());
        // Getting credentials may take longer than one attempt is allowed, as when a profile runs a program.
        self.signer.credentials().await?;
        let request = request.map(Bytes::from);
        let attempt = || self.send_once(service, &url, request.clone());
        let answer = Retries::of(&self.config).run(service, operation, attempt).await?;
        if !answer.status().is_success() {
            return Err(Error::refused(operation, &service.refusal(&answer)));
        }
        Ok(answer)
    }

    /// Signs the request, and sends it to `url`.
    pub(crate) async fn send_once(
        &self,
        service: &Service,
        url: &str,
        mut request: Request<Bytes>,
    ) -> Result<Response<Vec<u8>>, BoxError> {
        let parts = SignedParts { method: request.method(), url, headers: request.headers(), body: request.body() };
        let signature = self.signer.headers(service.name, parts).await?;
        request.headers_mut().extend(signature);
        *request.uri_mut() = url.parse()?;
        self.https.send(request).await
    }
}
