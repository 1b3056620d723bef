//! Comparing a twin with its original on many calls, with no game running.

pub mod apart;
pub mod bench;
pub mod shrink;
pub mod verdict;
