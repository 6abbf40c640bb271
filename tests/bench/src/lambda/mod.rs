//! The real function binaries, behind a stand-in for Lambda's runtime API and a metered one for the AWS services.

mod cost;
mod events;
mod function;
mod functions;
mod meter;
mod prices;
mod rig;
mod services;

pub use cost::{Traffic, measure, print_costs};
pub use functions::print_functions;
pub use meter::Usage;
