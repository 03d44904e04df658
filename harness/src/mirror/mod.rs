//! A window on the user's display that shows the sandbox's screen.
//!
//! Only pictures cross over, and for a recording the user's input. The target has no way to the
//! user's display, and runs exactly as it does unwatched.

mod user_input;
mod window;

pub use user_input::UserInput;
pub use window::Mirror;
