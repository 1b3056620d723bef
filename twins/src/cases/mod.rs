//! Comparing a twin with its original on many calls, with no game running.

pub mod bench;
pub mod coverage;
pub mod random;
pub mod shrink;
pub mod verdict;
