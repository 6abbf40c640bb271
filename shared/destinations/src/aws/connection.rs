//! Signs and sends one request to AWS.
//!
//! These connections are apart from those to Outhook's own resources, and their number has no limit. So a slow target holds up neither the
//! store's calls nor another target's.

use std::sync::{Arc, Mutex, PoisonError};

use aws::{Credentials, SignedParts};
use http::{Request, Response};
use model::{Failure, limits};

use super::{Error, answers::Refused};

/// Where a service takes requests.
pub(super) struct Place {
    pub(super) service: &'static str,
    pub(super) region: String,
    /// It has no slash at its end.
    pub(super) url: String,
}

#[derive(Default)]
pub(super) struct Connection(Mutex<Option<Arc<reqwest::Client>>>);

impl Connection {
    /// The request's URI is only a path.
    pub(super) async fn call(
        &self,
        place: &Place,
        request: Request<Vec<u8>>,
        credentials: Credentials,
    ) -> Result<Response<Vec<u8>>, Error> {
        let (mut head, body) = request.into_parts();
        let url = format!("{}{}", place.url, head.uri);
        let parts = SignedParts { method: &head.method, url: &url, headers: &head.headers, body: &body };
        let signature = aws::sign_as(credentials, &place.region, place.service, parts)?;
        head.headers.extend(signature);
        let body = bytes::Bytes::from(body);
        let send = async |pool: Arc<reqwest::Client>| {
            let request = pool.request(head.method.clone(), &url).headers(head.headers.clone()).body(body.clone());
            read(request.send().await?).await
        };
        let pool = self.pool_other_than(None)?;
        let response = match send(pool.clone()).await {
            // If Lambda froze the function, each connection in the pool is dead. That is no failure of the target.
            Err(error) if !error.is_connect() => send(self.pool_other_than(Some(&pool))?).await,
            response => response,
        };
        let cause = || format!("{} in {} could not be reached.", place.service, place.region);
        response.map_err(|_| Refused::retried(Failure::DestinationUnreachable, &cause()).into())
    }

    fn pool_other_than(&self, dead: Option<&Arc<reqwest::Client>>) -> Result<Arc<reqwest::Client>, aws::Error> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*current {
            Some(pool) if dead.is_none_or(|dead| !Arc::ptr_eq(dead, pool)) => Ok(pool.clone()),
            _ => Ok(current.insert(aws::empty_pool()?).clone()),
        }
    }
}

/// A function can answer with 6 MB, so only the start of an answer is read.
async fn read(mut response: reqwest::Response) -> reqwest::Result<Response<Vec<u8>>> {
    let mut answer = Response::new(Vec::new());
    *answer.status_mut() = response.status();
    *answer.headers_mut() = std::mem::take(response.headers_mut());
    while answer.body().len() < limits::RESPONSE_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        answer.body_mut().extend_from_slice(&chunk);
    }
    Ok(answer)
}
