//! What tells one bug from another. A [`key`] is made from a run's [`stack`] and the [`wording`] of
//! its message.
//!
//! IDs and signatures are made from keys, and users keep those in their lists of known findings. A
//! change here that gives a bug another key must therefore keep the old one in [`legacy`].

pub mod key;
pub mod legacy;
pub mod python;
pub mod stack;
pub mod wording;
