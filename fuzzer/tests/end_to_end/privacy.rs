//! What a target can see of the user, and what a shared script can harm.
