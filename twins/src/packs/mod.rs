//! The packs that come with Twinstep.

mod dothack;

pub use dothack::dothack;

/// Every pack that comes with Twinstep.
pub fn all() -> Vec<crate::Pack> {
    vec![dothack()]
}
