//! `.debug_frame` and `.eh_frame`: how far sp or fp lies from the sp that a function was entered
//! with, at each of its addresses.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, CieOrFde, LittleEndian, UnwindContext, UnwindSection};
use rustc_hash::FxHashMap;

use super::Slice;
use crate::debug_info::builder::Builder;

/// A common entry's instructions are run again for each function that shares it.
const LONGEST_COMMON_ENTRY: usize = 256;

/// At these addresses, the sp on entry is `register` plus `offset`.
#[derive(Clone)]
pub(super) struct Row {
    pub addresses: Range<u32>,
    pub register: u16,
    pub offset: i64,
}

/// Rows by the first address of their function, or of a part that the compiler has split off.
#[derive(Default)]
pub(super) struct Frames(FxHashMap<u32, Vec<Row>>);

impl Frames {
    /// Keeps what comes before any damage.
    pub fn read(debug_frame: &[u8], eh_frame: Option<(u32, &[u8])>, builder: &mut Builder) -> Self {
        let mut frames = Self::default();
        let mut section = gimli::DebugFrame::new(debug_frame, LittleEndian);
        section.set_address_size(4);
        frames.add(&section, &BaseAddresses::default(), builder);
        if let Some((address, bytes)) = eh_frame {
            let mut section = gimli::EhFrame::new(bytes, LittleEndian);
            section.set_address_size(4);
            frames.add(&section, &BaseAddresses::default().set_eh_frame(address.into()), builder);
        }
        frames
    }

    pub fn starting_at(&self, address: u32) -> &[Row] {
        self.0.get(&address).map_or(&[], Vec::as_slice)
    }

    fn add<'a, S: UnwindSection<Slice<'a>>>(
        &mut self,
        section: &S,
        bases: &BaseAddresses,
        builder: &mut Builder,
    ) -> Option<()> {
        let (mut common, mut context) = (FxHashMap::default(), UnwindContext::new());
        let mut entries = section.entries(bases);
        loop {
            let partial = match entries.next().ok()?? {
                CieOrFde::Cie(entry) if entry.entry_len() > LONGEST_COMMON_ENTRY => continue,
                CieOrFde::Cie(entry) => {
                    common.insert(entry.offset(), entry);
                    continue;
                }
                CieOrFde::Fde(partial) => partial,
            };
            let offset = gimli::UnwindOffset::into(partial.cie_offset());
            let Some(shared) = common.get(&offset) else { continue };
            let Ok(entry) = partial.parse(|_, _, _| Ok(shared.clone())) else { continue };
            let Ok(mut table) = entry.rows(section, bases, &mut context) else { continue };
            let mut rows: Vec<Row> = Vec::new();
            while let Ok(Some(row)) = table.next_row() {
                builder.count(0).ok()?;
                let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { continue };
                let addresses = row.start_address() as u32..row.end_address() as u32;
                match rows.last_mut() {
                    Some(last) if (last.register, last.offset) == (register.0, offset) => {
                        last.addresses.end = addresses.end;
                    }
                    _ => rows.push(Row { addresses, register: register.0, offset }),
                }
            }
            self.0.insert(entry.initial_address() as u32, rows);
        }
    }
}
