//! PlayStation 2 memory cards, apart from any console: their flash, their file system, the files
//! and folders that hold them, and the files that single saves travel in.
//!
//! Internal to Twinstep: any item here can change in any release.

mod ecc;
mod error;
mod flash;
mod folder;
mod format;
mod image;
pub mod layout;
mod names;
mod progress;
mod save;
mod stamp;
mod store;
mod survey;
mod tree;
pub mod volume;

pub use ecc::checksum;
pub use error::{Error, Fault, Result};
pub use flash::{
    ERASED, Flash, PAGE_BYTES, PAGES_PER_BLOCK, Pages, RAW_PAGE_BYTES, RawPage, with_ecc,
};
pub use format::format;
pub use image::{Spare, from_image, to_image};
pub use names::file_name;
pub use progress::{LeftOpen, Progress, progress};
pub use save::{Save, SaveFormat};
pub use stamp::Stamp;
pub use store::{Store, read_card};
pub use survey::{Damage, Item, Survey};
pub use tree::{Contents, Node};
