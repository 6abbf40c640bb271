//! Load over HTTP, on `outhook dev` or on a Svix server, with every delivery verified and counted.

mod compare;
mod isolation;
mod kinds;
mod lists;
mod million;
mod order;
mod pull;
mod reads;
mod run;
mod search;
pub(crate) mod sink;
mod sizes;
mod stored;
mod support;
pub(crate) mod target;

pub use compare::{latency, throughput};
pub use isolation::isolation;
pub use kinds::kinds;
pub use lists::lists;
pub use million::million;
pub use order::order;
pub use pull::pull;
pub use search::search;
pub use sizes::sizes;
pub use stored::stored;
pub use support::support;
pub use target::Svix;
