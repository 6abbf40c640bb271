//! How Outhook reaches AWS: the SDK's configuration, its connections, and signed calls that need no SDK crate.
//!
//! A service's SDK crate takes up to a minute to compile, and its client takes much CPU for each call. So only S3 and
//! Secrets Manager are called through theirs. Other calls are made with [`SignedClient`], or with [`dynamodb::Client`].

pub mod cloudformation;
pub mod cloudwatch;
pub mod dynamodb;
mod error;
mod https;
pub mod json;
pub mod lambda;
pub mod query;
mod retries;
mod service;
mod signed_client;
mod signer;
pub mod sqs;

pub use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::{rt::sleep::TokioSleep, time::SystemTimeSource};
use aws_smithy_runtime_api::client::{
    behavior_version::BehaviorVersion, stalled_stream_protection::StalledStreamProtectionConfig,
};
use aws_smithy_types::{retry::RetryConfig, timeout::TimeoutConfig};
pub use aws_types::SdkConfig;
use aws_types::{region::Region, sdk_config::Builder};
pub use error::Error;
pub use https::{Https, empty_pool, tls_config};
use retries::{ATTEMPT_TIMEOUT, ATTEMPTS, FIRST_BACKOFF};
pub use service::{Refusal, Service};
pub use signed_client::SignedClient;
pub use signer::{SignedParts, Signer, sign_as};

/// The configuration of a Lambda function.
///
/// Lambda gives the region and the credentials as variables, so there is no provider chain to search at start-up.
pub fn from_env() -> Result<SdkConfig, Error> {
    let credentials = Credentials::new(
        required("AWS_ACCESS_KEY_ID")?,
        required("AWS_SECRET_ACCESS_KEY")?,
        variable("AWS_SESSION_TOKEN"),
        None,
        "Lambda",
    );
    let mut builder = configure(required("AWS_REGION")?, credentials);
    builder.set_endpoint_url(variable("AWS_ENDPOINT_URL"));
    Ok(builder.build())
}

/// A function's retries, timeouts and HTTP client.
pub fn configure(region: String, credentials: Credentials) -> Builder {
    let retries = RetryConfig::standard().with_max_attempts(ATTEMPTS).with_initial_backoff(FIRST_BACKOFF);
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::v2026_12_14())
        .region(Region::new(region))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .http_client(Https::default())
        .retry_config(retries)
        .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .sleep_impl(TokioSleep::new())
        .time_source(SystemTimeSource::new())
}

/// A variable of the function's environment, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn required(name: &str) -> Result<String, Error> {
    variable(name).ok_or_else(|| Error::new("start", format!("{name} is not set")))
}
