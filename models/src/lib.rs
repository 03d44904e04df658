//! Algorithms that start no process and know no display. What they need to know of a target, they
//! ask a function that the caller passes.

pub mod cover;
pub mod dot;
pub mod ir;
pub mod mealy;
pub mod nesting;
pub mod reduce;
pub mod solve;
pub mod space;
pub mod symbolic;
