//! What hook authors use. The crate's root exports the public part.

pub mod case;
pub mod declaration;
pub mod guest;
pub mod layout;
pub mod leaf;
pub mod pack;
pub mod value;
pub mod vector;
