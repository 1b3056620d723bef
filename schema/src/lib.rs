//! What a save state holds, declared apart from the Rust types that hold it while a game runs.
//!
//! A state is a few [`Section`]s. A section is written with [postcard](https://postcard.jamesmunns.com):
//! fields in order, variants by number, and no names, so renaming a field changes no byte. The names
//! and types are in a *schema*, a text file for each version of the section.
//!
//! The current version is read straight into its Rust type. An older one is read by its schema into
//! a tree of [`Value`]s, changed by each *migration* in turn, and written again by the current schema.
//!
//! [`check`] is the test that holds the three together: the Rust type has the layout of the last
//! schema, and the migrations bring every kind of value from each schema to the next.
//!
//! Internal to Twinstep: any item here can change in any release.

mod check;
mod read;
mod schema;
mod section;
mod trace;
mod value;
mod write;

pub use check::{check, find_fault, schema_of};
pub use section::{Error, Migration, Section, Stamp, State, decode, encode, to_bytes};
pub use serde_json::json;
pub use value::{Value, ZERO};
