//! The agent in a Java virtual machine.
//!
//! `classes` sees each class that is loaded, and the first of the program's starts the `agent`. All
//! calls into Java go through `jni`, so the agent needs no jar, no option and no particular version.

pub mod agent;
mod classes;
pub mod jni;
mod launcher;
mod threads;
mod uncaught;
