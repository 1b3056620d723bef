//! The EE's side of the SIF.

use super::*;

const LIST: u32 = ZEROS + 0x100;
const IOP_BUFFER: u32 = 0x10_0000;

fn list(asm: &mut Asm, index: u32, transfer: [u32; 4]) {
    for (address, word) in (LIST + 16 * index..).step_by(4).zip(transfer) {
        asm.store(address, word);
    }
}

#[test]
fn each_transfer_is_first_seen_queued_and_then_done() {
    let mut asm = Asm::default();
    list(&mut asm, 0, [ZEROS, IOP_BUFFER, 16, 0]);
    asm.call(SIF_SET_DMA, &[LIST, 1]).copy(S0, V0).call_with(SIF_DMA_STAT, &[Register(S0)]);
    asm.must_be(V0, 1).dawdle(5000).call(SIF_SET_DMA, &[LIST, 1]).copy(S1, V0);
    asm.call_with(SIF_DMA_STAT, &[Register(S0)]).must_be(V0, FAILED);
    asm.call_with(SIF_DMA_STAT, &[Register(S1)]).must_be(V0, 1).dawdle(5000);
    asm.call_with(SIF_DMA_STAT, &[Register(S1)]).must_be(V0, FAILED).exit().passes();
}

#[test]
fn a_count_of_0_sends_one_transfer_and_sizes_round_up_to_quadwords() {
    let mut asm = Asm::default();
    list(&mut asm, 0, [SCRATCHPAD, IOP_BUFFER, 4, 0]);
    asm.store(SCRATCHPAD + 12, 77).store(SCRATCHPAD + 16, 78).call(SIF_SET_DMA, &[LIST, 0]);
    asm.must_be_within(V0, 1, 0x7fff_ffff).dawdle(10_000);
    asm.must_hold(0xbc00_000c + IOP_BUFFER, 77)
        .must_hold(0xbc00_0010 + IOP_BUFFER, 0)
        .exit()
        .passes();
}

#[test]
fn a_list_of_transfers_can_lie_in_the_scratchpad() {
    let mut asm = Asm::default();
    for (address, word) in (SCRATCHPAD..).step_by(4).zip([SCRATCHPAD + 16, IOP_BUFFER, 16, 0, 77]) {
        asm.store(address, word);
    }
    asm.call(SIF_SET_DMA, &[SCRATCHPAD, 1]).dawdle(10_000);
    asm.must_hold(0xbc00_0000 + IOP_BUFFER, 77).exit().passes();
}

#[test]
fn each_packet_from_the_iop_interrupts_and_the_next_waits_for_the_chain_to_be_set() {
    const RECEIVED: u32 = ZEROS + 0x1000;
    const BIND: u32 = 0x8000_0009;
    let mut asm = Asm::default();
    asm.call(ADD_DMAC_HANDLER, &[5, place(4), 0, 0]).call(ENABLE_DMAC, &[5]);
    asm.call(SIF_SET_D_CHAIN, &[]).call(SIF_GET_REG, &[2]).copy(S0, V0);
    // The EE's address, then two binds to a server that is not there.
    for (packet, bytes) in [(5, 20), (6, 64), (6, 64)] {
        list(&mut asm, 0, [place(packet), 0, bytes, 0x44]);
        asm.set(V0, LIST).words(&[sw(S0, 4, V0)]).call(SIF_SET_DMA, &[LIST, 1]).await_blank();
    }
    asm.say('.').call(SIF_SET_D_CHAIN, &[]).await_blank().exit();
    asm.at(4).must_hold(RECEIVED + 8, 0x8000_0008).store(RECEIVED + 8, 0).say('p').returns(0);
    asm.at(5).words(&[20, 0, 0x8000_0002, 0, RECEIVED]);
    asm.at(6).words(&[64, 0, BIND, 0, 0, 0, 0, ZEROS, 0x1234]);
    assert_eq!(asm.output(), "p.p");
}

#[test]
fn the_ee_sets_bits_of_msflag_and_clears_those_of_smflag() {
    let mut asm = Asm::default();
    asm.call(SIF_SET_REG, &[3, 0x2_0000]).must_hold(0x1000_f220, 0x3_0000);
    asm.call(SIF_GET_REG, &[4]).must_be(V0, 0x7_0000).call(SIF_SET_REG, &[4, 0x4_0000]);
    asm.must_hold(0x1000_f230, 0x3_0000).load(V0, 0x1000_f240).keep_bits(V0, 0xf000_0102);
    asm.must_be(V0, 0xf000_0102).exit().passes();
}
