//! Receivers, DNS and stacks for tests, all on loopback.
//!
//! ```no_run
//! # async fn example() {
//! use outhook_harness::{Receiver, Settings, Stack};
//!
//! let tenant = Stack::shared(&Settings::default()).tenant().await;
//! let receiver = Receiver::answering([500, 200]);
//! let endpoint = tenant.endpoint_with(&receiver.url(), serde_json::json!({"retry_schedule": [1]})).await;
//! let event = tenant.publish().await;
//! assert_eq!(endpoint.completed(&event).await["outcome"], "succeeded");
//! assert!(receiver.requests()[1].verifies(&endpoint.secret));
//! # }
//! ```
//!
//! Everything here panics when it cannot do its job, which fails the test that called it.

mod api;
mod authority;
mod background;
mod dns;
mod embedded;
mod receiver;
mod reply;
mod request;
mod settings;
mod stack;
pub mod sts;
mod tenant;
mod wait;

pub use api::{Answer, Api};
pub use authority::Authority;
pub use dns::Dns;
pub use embedded::{Embedded, Launch, binary, peak_memory};
pub use receiver::{ClosedPort, Receiver};
pub use reply::Reply;
pub use request::Request;
pub use settings::Settings;
pub use stack::Stack;
pub use tenant::{EVENT_TYPE, Endpoint, Tenant, in_path, text, unique};
pub use wait::eventually;
