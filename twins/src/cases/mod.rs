//! Comparing a twin with its original on many calls, with no game running.
//!
//! A *draft* is a case that can be changed: a base, which is made up from the hook's declaration or
//! was captured, and *inputs*, each a number that the call finds in an argument or in memory.
//!
//! A *study* runs the original on a draft one instruction at a time. It adds an input for each word
//! that is read, follows where each input goes, and repairs those that would make the original fault
//! or run away. What it learns of the word that an instruction loads is that site's *lesson*.
//!
//! A study is slow, so most cases are drafts that reached a new way of a branch, with a few inputs
//! changed. Others close in on the *thresholds* of its comparisons.

pub mod apart;
pub mod bench;
mod draft;
pub mod ground;
mod lessons;
mod run;
mod search;
pub mod shrink;
mod stage;
mod study;
mod thresholds;
pub mod verdict;
