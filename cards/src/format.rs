//! Making an empty file system.

use bytemuck::Zeroable;

use crate::layout::{
    CARD_FLAGS, CHAIN_END, CLUSTER_BYTES, CLUSTERS_PER_BLOCK, Entry, FREE, MAGIC, Superblock,
    WORDS_PER_CLUSTER,
};
use crate::{Flash, PAGE_BYTES, PAGES_PER_BLOCK, Pages, Stamp};

/// Noon on 11 February 2003, where the clock of a run starts.
const NEW_CARD_DATE: Stamp = Stamp([0, 0, 0, 12, 11, 2, 0xd3, 0x07]);

impl Flash {
    /// A new card. Save states leave out the pages that are as here, so these bytes never change.
    pub fn formatted(megabytes: u32) -> Self {
        let mut flash = Self::erased(megabytes);
        format(&mut flash, NEW_CARD_DATE);
        flash
    }
}

/// Erases the card and writes an empty file system.
pub fn format(card: &mut impl Pages, stamp: Stamp) {
    let clusters = card.page_count() / 2;
    let blocks = card.page_count() / PAGES_PER_BLOCK;
    (0..blocks).for_each(|block| card.erase_block(block));
    let table_clusters = clusters.div_ceil(WORDS_PER_CLUSTER);
    let first_table = CLUSTERS_PER_BLOCK + table_clusters.div_ceil(WORDS_PER_CLUSTER);
    let first_data = first_table + table_clusters;
    let data_clusters = (blocks - 2) * CLUSTERS_PER_BLOCK - first_data;

    let mut superblock = Superblock {
        magic: *MAGIC,
        version: *b"1.2.0.0\0\0\0\0\0",
        page_bytes: PAGE_BYTES as u16,
        pages_per_cluster: 2,
        pages_per_block: PAGES_PER_BLOCK as u16,
        reserved: 0xff00,
        clusters,
        first_data_cluster: first_data,
        data_clusters,
        backup_blocks: [blocks - 1, blocks - 2],
        bad_blocks: [!0; 32],
        card_type: 2,
        card_flags: CARD_FLAGS,
        ..Superblock::zeroed()
    };
    for (slot, cluster) in
        superblock.indirect_clusters.iter_mut().zip(CLUSTERS_PER_BLOCK..first_table)
    {
        *slot = cluster;
    }
    write_clusters(card, 0, bytemuck::bytes_of(&superblock));

    let indirect: Vec<u32> = (first_table..first_data).collect();
    write_clusters(card, CLUSTERS_PER_BLOCK, bytemuck::cast_slice(&indirect));
    let mut table = vec![CHAIN_END; clusters as usize];
    table[1..data_clusters as usize].fill(FREE);
    write_clusters(card, first_table, bytemuck::cast_slice(&table));

    let up_mode = Entry::NEW_DIRECTORY & !Entry::READABLE | Entry::HIDDEN;
    let here = Entry { length: 2, ..Entry::new(b".", Entry::NEW_DIRECTORY, stamp) };
    let root = [here, Entry::new(b"..", up_mode, stamp)];
    write_clusters(card, first_data, bytemuck::cast_slice(&root));
}

fn write_clusters(card: &mut impl Pages, first: u32, bytes: &[u8]) {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(CLUSTER_BYTES), 0xff);
    for (number, page) in (2 * first..).zip(bytes.as_chunks().0) {
        card.write_page(number, page);
    }
}
