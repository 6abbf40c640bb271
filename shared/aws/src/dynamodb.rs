//! DynamoDB's protocol. The store makes three calls for each delivery, and the SDK's client took more CPU for them than
//! all of Outhook's own code.

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, SdkConfig, Service, SignedClient, json, retries::Retries};

const DYNAMODB: Service =
    Service { name: "dynamodb", is_always_fips_in_gov_cloud: true, read_refusal: json::read_refusal };

/// A server of DynamoDB's JSON protocol: DynamoDB itself, or the stand-in of the host or of a test.
#[async_trait]
pub trait Dynamo: Send + Sync {
    /// An error stands for a connection that broke, so the call may or may not have taken effect.
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply>;
}

pub struct Reply {
    pub status: u16,
    pub body: String,
}

/// A call that did not succeed. It has no `Debug`, because its answer can hold a stored item.
pub struct Failure {
    pub error: Error,
    /// The error's code and the body of the answer, if one came.
    refusal: Option<(String, Vec<u8>)>,
}

impl Failure {
    /// Reads the answer, if DynamoDB refused the call with this code.
    pub fn refusal<T: DeserializeOwned>(&self, code: &str) -> Option<T> {
        let (_, body) = self.refusal.as_ref().filter(|(own_code, _)| own_code == code)?;
        serde_json::from_slice(body).ok()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, refusal: None }
    }
}

#[derive(Clone)]
pub struct Client {
    server: Arc<dyn Dynamo>,
    retries: Retries,
}

impl Client {
    /// Makes a client of DynamoDB itself. It calls `url` if there is one, and otherwise the one that `config` leads to.
    pub fn new(config: &SdkConfig, url: Option<String>) -> Self {
        let url = url.or_else(|| DYNAMODB.url(config)).unwrap_or_default();
        let server = Remote { client: SignedClient::new(config), url: format!("{}/", url.trim_end_matches('/')) };
        Self { server: Arc::new(server), retries: Retries::of(config) }
    }

    /// Makes a client of a stand-in, with a function's retries and timeouts.
    pub fn of(server: Arc<dyn Dynamo>) -> Self {
        Self { server, retries: Retries::default() }
    }

    #[must_use]
    pub fn without_retries(&self) -> Self {
        Self { server: self.server.clone(), retries: self.retries.none() }
    }

    /// Makes a call such as `PutItem`. The request is encoded at once, so the future does not borrow it.
    pub fn call<A: DeserializeOwned, Q: Serialize>(
        &self,
        operation: &'static str,
        request: &Q,
    ) -> impl Future<Output = Result<A, Failure>> + use<'_, A, Q> {
        let request = serde_json::to_vec(request).map_err(|error| Error::new(operation, error));
        async move {
            let answer = Box::pin(self.send(operation, request?)).await?;
            // The parser's own message can quote the answer.
            let unreadable = |error: serde_json::Error| {
                Error::new(operation, format_args!("the answer is unreadable at column {}", error.column()))
            };
            Ok(serde_json::from_slice(&answer).map_err(unreadable)?)
        }
    }

    async fn send(&self, operation: &'static str, request: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let attempt = || async {
            let Reply { status, body } = self.server.call(operation, &request).await?;
            Ok(Response::builder().status(status).body(body.into_bytes())?)
        };
        let answer = self.retries.run(&DYNAMODB, operation, attempt).await?;
        if answer.status().is_success() {
            return Ok(answer.into_body());
        }
        let refusal = DYNAMODB.refusal(&answer);
        Err(Failure { error: Error::refused(operation, &refusal), refusal: Some((refusal.code, answer.into_body())) })
    }
}

struct Remote {
    client: SignedClient,
    url: String,
}

#[async_trait]
impl Dynamo for Remote {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        let target = format!("DynamoDB_20120810.{operation}");
        let request = json::post(&target, "1.0").body(Bytes::copy_from_slice(request)).map_err(io::Error::other)?;
        let answer = self.client.send_once(&DYNAMODB, &self.url, request).await.map_err(io::Error::other)?;
        Ok(Reply { status: answer.status().as_u16(), body: String::from_utf8_lossy_owned(answer.into_body()) })
    }
}
