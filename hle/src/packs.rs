//! The packs that come with Twinstep, and those that are loaded from files.

pub use twinstep_dothack::dothack;
pub use twinstep_twins::{build_pack as build, load_pack as load, new_pack as create};

/// Every pack that comes with Twinstep.
pub fn all() -> Vec<crate::Pack> {
    vec![dothack()]
}
