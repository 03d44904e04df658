//! What current distributions do differently.
