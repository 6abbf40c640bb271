//! Trying a call again after a failure that may pass, by the rules of the SDKs' standard mode.

use std::time::Duration;

use aws_runtime::retries::classifiers::{THROTTLING_ERRORS, TRANSIENT_ERRORS};
use aws_smithy_runtime_api::box_error::BoxError;
use http::Response;

use crate::{Error, SdkConfig, Service};

/// The SDK's own default would wait five minutes on a silent connection.
pub(crate) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
pub(crate) const ATTEMPTS: u32 = 4;
/// The wait before the second attempt is at most this long, and the longest wait then doubles each time.
pub(crate) const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const TRANSIENT_STATUSES: [u16; 4] = [500, 502, 503, 504];

#[derive(Debug, Clone, Copy)]
pub struct Retries {
    attempts: u32,
    attempt_timeout: Duration,
}

/// The default is what a function uses.
impl Default for Retries {
    fn default() -> Self {
        Self { attempts: ATTEMPTS, attempt_timeout: ATTEMPT_TIMEOUT }
    }
}

impl Retries {
    pub(crate) fn of(config: &SdkConfig) -> Self {
        let attempt_timeout = config.timeout_config().and_then(|timeouts| timeouts.operation_attempt_timeout());
        Self {
            attempts: config.retry_config().map_or(ATTEMPTS, |retries| retries.max_attempts()),
            attempt_timeout: attempt_timeout.unwrap_or(ATTEMPT_TIMEOUT),
        }
    }

    /// Keeps the timeout, and makes only one attempt.
    pub(crate) fn none(self) -> Self {
        Self { attempts: 1, ..self }
    }

    /// Returns the last attempt's answer, which may be a refusal. An error means that this attempt got no answer, so
    /// the call may or may not have taken effect.
    pub(crate) async fn run<F: Future<Output = Result<Response<Vec<u8>>, BoxError>>>(
        self,
        service: &Service,
        operation: &'static str,
        attempt: impl Fn() -> F,
    ) -> Result<Response<Vec<u8>>, Error> {
        let mut attempts_made = 0;
        loop {
            let result = match tokio::time::timeout(self.attempt_timeout, attempt()).await {
                Ok(result) => result.map_err(|error| Error::with_sources(operation, &*error)),
                Err(_) => Err(Error::new(operation, format_args!("no answer came within {:?}", self.attempt_timeout))),
            };
            attempts_made += 1;
            let is_final = result.as_ref().is_ok_and(|answer| !may_pass(service, answer));
            if is_final || attempts_made >= self.attempts {
                return result;
            }
            let longest_wait = FIRST_BACKOFF * (1 << (attempts_made - 1).min(8));
            tokio::time::sleep(longest_wait.mul_f64(fastrand::f64())).await;
        }
    }
}

/// Whether the answer reports throttling or a fault of the service.
fn may_pass(service: &Service, answer: &Response<Vec<u8>>) -> bool {
    if answer.status().is_success() {
        return false;
    }
    let code = service.refusal(answer).code;
    TRANSIENT_STATUSES.contains(&answer.status().as_u16())
        || THROTTLING_ERRORS.contains(&code.as_str())
        || TRANSIENT_ERRORS.contains(&code.as_str())
}
