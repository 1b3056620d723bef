//! Any bytes at all can be analysed and listed.

use proptest::prelude::*;
use twinstep_analysis::{Lister, Microcode, Module, Names, Place, Segment, Target};
use twinstep_formats::{DebugInfo, Symbol, SymbolKind};

use crate::analyse;

/// Mostly the words that steer the search, aimed at the code itself.
fn word() -> impl Strategy<Value = u32> {
    let with = |opcode: u32| (0..64_u32).prop_map(move |field| opcode | field);
    let branch =
        |opcode: u32| (-16..16_i16).prop_map(move |offset| opcode | u32::from(offset as u16));
    prop_oneof![
        prop::sample::select(vec![
            0,
            0x03e0_0008,
            0x0040_0008,
            0x27bd_fff0,
            0x27bd_0010,
            0x3c02_0010,
            0x0044_1021,
            0xc,
            0xd
        ]),
        with(0x0804_0000),
        with(0x0c04_0000),
        with(0x8c42_0000),
        with(0x2c41_0000),
        with(0).prop_map(|index| 0x10_0000 + 4 * index),
        branch(0x1000_0000),
        branch(0x1480_0000),
        any::<u32>(),
    ]
}

proptest! {
    #[test]
    fn functions_lie_in_order_and_each_can_be_read(
        words in prop::collection::vec(word(), 0..96),
        address in prop::sample::select(vec![0x10_0000, 0x10_0000, 0x10_0000, 0x10_0002, 0, 0xffff_fe80]),
        symbol in prop::option::of((0..400_u32, prop_oneof![Just(0), 0..64_u32, Just(u32::MAX)])),
    ) {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let listing = Microcode { bytes: &bytes, address, index: 0 }.listing(Some(bytes.len()));
        prop_assert_eq!(listing.lines().count(), words.len() / 2);

        let size = bytes.len() as u32;
        let named = |(offset, size)| Symbol { size, ..Symbol::new("named", u32::wrapping_add(address, offset), SymbolKind::Function) };
        let module = Module {
            segments: vec![Segment { address, bytes, size }],
            code: std::iter::once(address..address.saturating_add(size)).collect(),
            entries: vec![address],
            symbols: symbol.map(named).into_iter().collect(),
            ..Module::default()
        };
        let analysis = analyse(module, Vec::new(), Some(address));
        prop_assert!(analysis.functions().is_sorted_by(|a, b| a.address < b.address));
        if symbol.is_none() {
            prop_assert!(analysis.functions().is_sorted_by(|a, b| a.range().end <= b.address));
        }
        let (names, no_types) = (Names::new(&analysis, &[]), DebugInfo::default());
        let lister = Lister::new(&names, &no_types, |_| None);
        for function in analysis.functions() {
            let flow = analysis.control_flow(function);
            prop_assert!(flow.reachable.iter().all(|it| it.is_empty() || function.address <= it.start && it.end <= function.range().end));
            lister.listing(function.place(), None);
            analysis.xrefs_to(Target { place: function.place(), size: function.size });
        }
        lister.listing(Place { overlay: None, address }, Some(u32::MAX));
    }
}
