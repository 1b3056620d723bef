//! The layout of the card's file system.
//!
//! Clusters are two pages. The superblock lists indirect clusters, which list the clusters of the
//! allocation table, whose entries chain the clusters of files and directories.

use bytemuck::{Pod, Zeroable};

use crate::{PAGE_BYTES, PAGES_PER_BLOCK, Stamp};

pub const MAGIC: &[u8; 28] = b"Sony PS2 Memory Card Format ";
pub const CLUSTER_BYTES: usize = 2 * PAGE_BYTES;
pub const WORDS_PER_CLUSTER: u32 = CLUSTER_BYTES as u32 / 4;
pub const CLUSTERS_PER_BLOCK: u32 = PAGES_PER_BLOCK / 2;
/// The card has ECC, may have bad blocks, and erases to ones.
pub const CARD_FLAGS: u8 = 0x2b;

/// Entries of the allocation table: the next cluster, with this bit if the cluster is in use.
pub const IN_USE: u32 = 1 << 31;
pub const FREE: u32 = !IN_USE;
pub const CHAIN_END: u32 = !0;
/// The cluster lies in a bad block.
pub const BAD: u32 = !2;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Superblock {
    pub magic: [u8; 28],
    pub version: [u8; 12],
    pub page_bytes: u16,
    pub pages_per_cluster: u16,
    pub pages_per_block: u16,
    pub reserved: u16,
    pub clusters: u32,
    /// The table, and every cluster number in it, count from here.
    pub first_data_cluster: u32,
    pub data_clusters: u32,
    pub root_cluster: u32,
    /// While a driver rewrites a block, the first holds its new contents and the second its number.
    pub backup_blocks: [u32; 2],
    pub unused: [u32; 2],
    pub indirect_clusters: [u32; 32],
    pub bad_blocks: [u32; 32],
    pub card_type: u8,
    pub card_flags: u8,
    pub padding: [u8; 174],
}

/// A directory is a file of these, starting with `.` and `..`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Entry {
    pub mode: u16,
    pub reserved: u16,
    /// Bytes of a file, entries of a directory.
    pub length: u32,
    pub created: Stamp,
    /// In a `.` entry, this and `index` say where the directory's own entry is in its parent.
    pub cluster: u32,
    pub index: u32,
    pub modified: Stamp,
    pub attributes: u32,
    pub unused: [u8; 28],
    pub name: [u8; 32],
    pub padding: [u8; 416],
}

impl Entry {
    pub const READABLE: u16 = 0x1;
    pub const WRITABLE: u16 = 0x2;
    pub const FILE: u16 = 0x10;
    pub const DIRECTORY: u16 = 0x20;
    /// A driver clears this at a file's first write, and sets it when the file is closed.
    pub const CLOSED: u16 = 0x80;
    pub const HIDDEN: u16 = 0x2000;
    pub const EXISTS: u16 = 0x8000;
    pub const NEW_DIRECTORY: u16 = 0x8427;
    pub const NEW_FILE: u16 = 0x8417;
    pub const CLOSED_FILE: u16 = Self::NEW_FILE | Self::CLOSED;

    pub fn new(name: &[u8], mode: u16, stamp: Stamp) -> Self {
        let mut entry = Self { mode, created: stamp, modified: stamp, ..Self::zeroed() };
        entry.set_name(name);
        entry
    }

    pub fn name(&self) -> &[u8] {
        self.name.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub fn set_name(&mut self, name: &[u8]) {
        let length = name.len().min(self.name.len() - 1);
        self.name = [0; 32];
        self.name[..length].copy_from_slice(&name[..length]);
    }

    /// The name, safe to print.
    pub fn shown_name(&self) -> String {
        crate::names::shown(self.name())
    }

    pub fn exists(&self) -> bool {
        self.mode & Self::EXISTS != 0
    }

    pub fn is_directory(&self) -> bool {
        self.mode & Self::DIRECTORY != 0
    }
}
