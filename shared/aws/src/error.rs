use std::fmt::Display;

use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::Refusal;

/// A call to AWS, or to its local stand-in, that failed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{operation} failed: {cause}")]
pub struct Error {
    operation: &'static str,
    cause: String,
    is_throttling: bool,
}

impl Error {
    pub fn new(operation: &'static str, cause: impl Display) -> Self {
        Self { operation, cause: cause.to_string(), is_throttling: false }
    }

    /// Whether DynamoDB refused the call for lack of capacity, even after the retries.
    pub fn is_throttling(&self) -> bool {
        self.is_throttling
    }

    /// Keeps only the code and the message. The SDK's own text holds the whole response, which can hold a secret.
    pub fn of<E, R>(operation: &'static str, error: &SdkError<E, R>) -> Self
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        R: std::fmt::Debug + 'static,
    {
        if let Some(code) = error.code() {
            let message = error.message().unwrap_or_default().into();
            return Self::refused(operation, &Refusal { code: code.into(), message });
        }
        Self::with_sources(operation, error)
    }

    pub(crate) fn refused(operation: &'static str, Refusal { code, message }: &Refusal) -> Self {
        let is_throttling = matches!(
            code.as_str(),
            "ProvisionedThroughputExceededException" | "ThrottlingException" | "RequestLimitExceeded"
        );
        Self { is_throttling, ..Self::new(operation, format_args!("{code}: {message}")) }
    }

    /// The errors of the SDK and of the HTTP client name their real cause only in their sources.
    pub(crate) fn with_sources(operation: &'static str, error: &(dyn std::error::Error + 'static)) -> Self {
        let chain = std::iter::successors(Some(error), |error| error.source());
        Self::new(operation, chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}
