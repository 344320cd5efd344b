//! Buying from web services that ask for payment by x402, version 2.
//!
//! [`Settings`] say where an agent may buy. A model buys with `x402_fetch_tool`, and a program
//! with `Toolkit::fetch`.

mod client;
mod fetch;
mod hosts;
mod offer;
mod order;
mod public_address;
mod reply;
mod settings;

pub(crate) use self::client::{Client, Delivery, Quote};
pub use self::fetch::{Purchase, Request, Response};
pub(crate) use self::offer::Offer;
#[doc(hidden)]
pub use self::order::request_in_words;
pub(crate) use self::order::{BINARY_BODY, GENERATED_KEY, METHODS, Order, WHOLE, without_secrets};
pub(crate) use self::reply::{RESPONSE, Reply, abridge, without_response};
pub use self::settings::Settings;
