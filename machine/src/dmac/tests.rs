use twinstep_ipu::Ipu;

use super::registers::tag_id::{CALL, CNT, END, NEXT, REF, REFS, RET};
use super::*;

const FOREVER: u64 = 1 << 20;
const GIF: u32 = 0x1000_a000;
const FROM_SPR: u32 = 0x1000_d000;
const CHAIN: u32 = 0x105;

struct Ram(Vec<u128>);

impl Store for Ram {
    fn quadwords(&mut self, address: u32) -> &[u128] {
        &self.0[address as usize / 16..]
    }

    fn put(&mut self, address: u32, data: &[u128]) {
        self.0[address as usize / 16..][..data.len()].copy_from_slice(data);
    }
}

#[derive(Default)]
struct Got(Vec<u128>);

impl Sink for Got {
    fn take(&mut self, data: &[u128]) -> usize {
        self.0.extend(data);
        data.len()
    }
}

fn tag(id: u8, quadwords: u32, index: u32) -> u128 {
    u128::from(index * 16) << 32 | u128::from(id) << 28 | u128::from(quadwords)
}

/// Memory in which every quadword but the tags holds its own index.
fn set_up(tags: &[(usize, u128)], writes: &[(u32, u32)]) -> (Dmac, Ram, Got) {
    let mut ram = Ram((0..256).collect());
    for &(index, tag) in tags {
        ram.0[index] = tag;
    }
    let mut dmac = Dmac::new();
    for &(address, value) in [(0x1000_e000, 1)].iter().chain(writes) {
        assert!(dmac.write(address, value, 0));
    }
    (dmac, ram, Got::default())
}

#[test]
fn a_chain_follows_every_kind_of_tag() {
    let tags = [
        (0, tag(CNT, 1, 0)),
        (2, tag(CALL, 1, 20)),
        (20, tag(CALL, 0, 30)),
        (30, tag(RET, 1, 0)),
        (21, tag(RET, 0, 0)),
        (4, tag(NEXT, 1, 40)),
        (40, tag(REF, 2, 100)),
        (41, tag(END, 1, 0)),
    ];
    let (mut dmac, mut ram, mut got) = set_up(&tags, &[(GIF, CHAIN)]);
    dmac.feed(Id::Gif, &mut ram, &mut got, FOREVER);
    assert_eq!(got.0, [1, 3, 31, 5, 100, 101, 42]);
    assert_eq!((dmac.read(GIF), dmac.read(GIF + 0x30)), (Some(0x7000_0005), Some(41 * 16)));
    assert_eq!(dmac.read(0x1000_e010), Some(4));
}

#[test]
fn data_is_read_when_the_transfer_reaches_it() {
    let (mut dmac, mut ram, mut got) = set_up(&[], &[(GIF + 0x20, 8), (GIF, 0x101)]);
    dmac.feed(Id::Gif, &mut ram, &mut got, 6);
    assert_eq!((dmac.read(GIF + 0x10), dmac.read(GIF + 0x20)), (Some(48), Some(5)));
    ram.0[..8].fill(77);
    dmac.feed(Id::Gif, &mut ram, &mut got, FOREVER);
    assert_eq!(got.0, [0, 1, 2, 77, 77, 77, 77, 77]);
}

#[test]
fn an_endless_chain_stops_with_its_time() {
    let (mut dmac, mut ram, mut got) = set_up(&[(0, tag(NEXT, 0, 0))], &[(GIF, CHAIN)]);
    dmac.feed(Id::Gif, &mut ram, &mut got, 1000);
    assert!(dmac.running(Id::Gif) && dmac.ahead_of(1000));
}

#[test]
fn the_ring_wraps_and_says_when_it_is_empty() {
    let writes = [
        (0x1000_e000, 0xd),
        (0x1000_e040, 0x70),
        (0x1000_e050, 0x100),
        (GIF + 0x30, 0x160),
        (GIF, CHAIN),
        (FROM_SPR + 0x10, 0x160),
        (FROM_SPR + 0x20, 4),
        (FROM_SPR, 0x100),
    ];
    let (mut dmac, mut ram, mut got) = set_up(&[], &writes);
    let mut data = [tag(CNT, 3, 0), 7, 8, 9].into_iter();
    let mut source = |out: &mut [u128]| out.iter_mut().zip(&mut data).map(|(o, d)| *o = d).count();
    dmac.collect(Id::FromSpr, &mut ram, &mut source, FOREVER);
    dmac.feed(Id::Gif, &mut ram, &mut got, FOREVER);
    assert_eq!(got.0, [7, 8, 9]);
    assert_eq!((dmac.read(GIF + 0x30), dmac.read(0x1000_e010)), (Some(0x120), Some(0x4100)));
}

#[test]
fn a_stalling_tag_waits_for_the_stall_address() {
    let writes = [(0x1000_e000, 0xa1), (0x1000_e060, 102 * 16), (GIF, CHAIN)];
    let (mut dmac, mut ram, mut got) =
        set_up(&[(0, tag(REFS, 4, 100)), (1, tag(END, 0, 0))], &writes);
    dmac.feed(Id::Gif, &mut ram, &mut got, FOREVER);
    assert_eq!((got.0.len(), dmac.read(0x1000_e010)), (2, Some(0x2000)));
    dmac.write(0x1000_e060, 200 * 16, 0);
    dmac.feed(Id::Gif, &mut ram, &mut got, FOREVER);
    assert_eq!(got.0, [100, 101, 102, 103]);
}

impl Sink for Ipu {
    fn take(&mut self, data: &[u128]) -> usize {
        self.push_input(data)
    }
}

#[test]
fn the_ipu_s_chain_is_stopped_rewound_and_resumed_at_any_bit() {
    const TO_IPU: u32 = 0x1000_b400;
    const HOLD: u32 = 0x1000_f590;
    const FDEC: u32 = 4 << 28;
    const STEP: usize = 27;
    let tags: Vec<_> = (0..20).map(|at| (at as usize, tag(REF, 5, 100 + 5 * at))).collect();
    let (mut dmac, mut ram, _) = set_up(&tags, &[(TO_IPU, CHAIN)]);
    let stream: Vec<u8> = (0..1600u32).map(|at| (at * at / 7) as u8).collect();
    bytemuck::cast_slice_mut(&mut ram.0[100..200]).copy_from_slice(&stream);
    let mut ipu = Ipu::new();
    for bit in (STEP..11_000).step_by(STEP) {
        ipu.write(0, FDEC | STEP as u32);
        dmac.feed(Id::ToIpu, &mut ram, &mut ipu, FOREVER);
        let wanted = u64::from_be_bytes(*stream[bit / 8..].first_chunk().unwrap());
        assert_eq!(ipu.read(0), wanted << (bit % 8) >> 32, "bit {bit}");

        for (address, value) in [(HOLD, 0x1_0000), (TO_IPU, 1), (HOLD, 0)] {
            dmac.write(address, value, 0);
        }
        let [chcr, madr, qwc] = [0, 0x10, 0x20].map(|offset| dmac.read(TO_IPU + offset).unwrap());
        assert_eq!(chcr, 0x3000_0005);
        let pointer = ipu.read(0x20) as u32;
        let unread = (pointer >> 8 & 15) + (pointer >> 16 & 3);
        ipu.write(0, pointer & 0x7f);
        for (offset, value) in [(0x10, madr - 16 * unread), (0x20, qwc + unread), (0, chcr | 0x100)]
        {
            dmac.write(TO_IPU + offset, value, 0);
        }
    }
}
