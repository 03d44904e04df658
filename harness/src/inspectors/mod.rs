//! Reading widgets from outside the application, over a connection that it offers by itself.
//!
//! The connection leads out of the sandbox, so all copies of a snapshot share it. Only one of them is
//! alive at a time. Nothing here waits: the clock's driver calls [`Inspector::exchange`] whenever all is
//! idle, until that has nothing more to say.

mod atspi;
mod channel;
mod devtools;
mod interface;

pub use atspi::AtSpi;
pub use devtools::DevTools;
pub use interface::{Inspector, is_inspected};
