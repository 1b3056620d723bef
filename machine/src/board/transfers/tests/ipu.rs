use super::*;

const IPU_CMD: u32 = 0x1000_2000;
const IPU_CTRL: u32 = 0x1000_2010;
const IPU_BP: u32 = 0x1000_2020;
const IPU_TOP: u32 = 0x1000_2030;
const IPU_INTERRUPT: u32 = 1 << 8;
const RESET: u32 = 1 << 30;
const BUSY: u32 = 1 << 31;

const BCLR: u32 = 0;
const IDEC: u32 = 1 << 28;
const FDEC: u32 = 4 << 28;
const CSC: u32 = 7 << 28;

/// A slice of one intra macroblock, all grey, and then a start code.
const GREY_SLICE: u128 = 0xca52_9110_0000_01b7_u64.swap_bytes() as u128;

#[test]
fn a_reset_interrupts_an_idle_ipu_and_clears_its_result() {
    let mut probe = Probe::new();
    probe.send(TO_IPU, &[0xb701_0000]).write(IPU_CMD, FDEC).settle();
    assert_eq!(probe.read(IPU_CMD), 0x1b7);
    probe.write(INTC_STAT, IPU_INTERRUPT).write(IPU_CTRL, RESET);
    assert_eq!(
        [INTC_STAT, IPU_CMD, IPU_CTRL, IPU_BP].map(|at| probe.read(at)),
        [IPU_INTERRUPT, 0, 0, 0]
    );
}

#[test]
fn the_stream_shows_in_cmd_and_top_before_any_command() {
    let mut probe = Probe::new();
    assert_eq!(probe.read(IPU_TOP + 4), BUSY);
    probe.send(TO_IPU, &[0xb301_0000]).settle();
    assert_eq!([IPU_CMD, IPU_TOP, IPU_TOP + 4].map(|at| probe.read(at)), [0x1b3, 0x1b3, 0]);
    probe.write(IPU_CMD, BCLR | 0x70).send(TO_IPU, &[0xabcd << 112]).settle();
    assert_eq!([IPU_TOP, IPU_TOP + 4].map(|at| probe.read(at)), [0xcdab_0000, BUSY]);
}

#[test]
fn the_input_fifo_fills_without_a_command_and_again_after_bclr() {
    let mut probe = Probe::new();
    probe.send(TO_IPU, &(1..=9).collect::<Vec<u128>>()).settle();
    assert_eq!((probe.read(IPU_BP), probe.read(TO_IPU + QWC)), (0x800, 1));
    probe.write(IPU_CMD, BCLR).settle();
    assert_eq!((probe.read(IPU_CMD), probe.is_started(TO_IPU)), (9 << 24, false));
}

#[test]
fn a_stopped_channel_gives_the_ipu_nothing() {
    let mut probe = Probe::new();
    probe.send(TO_IPU, &[1; 20]).settle().write(D_ENABLEW, 0x1_0000).write(TO_IPU, 1);
    probe.write(D_ENABLEW, 0).write(IPU_CMD, BCLR).write(IPU_CMD, FDEC).settle();
    assert_eq!((probe.read(IPU_CTRL), probe.read(TO_IPU + QWC)), (BUSY, 12));
    assert_eq!(probe.write(TO_IPU, NORMAL).settle().read(IPU_CMD), 1 << 24);
}

#[test]
fn the_next_tag_is_not_read_while_the_input_fifo_is_full() {
    let mut probe = Probe::new();
    probe.start_chain(TO_IPU, &[tag(REF, 8, DATA), tag(REFE, 4, 0)], CHAIN).settle();
    let registers = [0, MADR, QWC, TADR].map(|offset| probe.read(TO_IPU + offset));
    assert_eq!(registers, [REF << 28 | CHAIN, DATA + 128, 0, LIST + 16]);
}

#[test]
fn the_channel_from_the_ipu_ends_at_once_on_a_count_of_zero_and_no_output() {
    let mut probe = Probe::new();
    probe.start(FROM_IPU, DATA, 0, STR);
    assert_eq!([FROM_IPU, FROM_IPU + MADR, D_STAT].map(|at| probe.read(at)), [0, DATA, 8]);
}

#[test]
fn idec_leaves_time_to_point_the_output_elsewhere() {
    let mut probe = Probe::new();
    probe.send(TO_IPU, &[GREY_SLICE, 0]).start(FROM_IPU, LIST, 1, STR).settle();
    probe.write(IPU_CMD, IDEC).run(200).start(FROM_IPU, DATA, 64, STR).settle();
    assert_eq!(probe.ram(LIST, 1), [0]);
    assert_eq!(words(probe.ram(DATA, 64)), [0x8082_8282; 256]);
    assert_eq!((probe.read(IPU_CTRL) & 0x8000_c000, probe.read(IPU_TOP)), (0x8000, 0x1b7));
}

#[test]
fn a_conversion_runs_between_places_in_the_scratchpad_in_any_pieces() {
    let mut probe = Probe::new();
    probe.scratchpad()[..24].fill(u128::from_le_bytes([128; 16]));
    probe.write(IPU_CMD, CSC | 1).start(TO_IPU, 0x8000_0000, 5, NORMAL).settle();
    probe.start(TO_IPU, 0x8000_0050, 19, NORMAL).start(FROM_IPU, 0x8000_1000, 3, STR).settle();
    assert_eq!(probe.read(IPU_CTRL), BUSY | 0x80);
    probe.start(FROM_IPU, 0x8000_1030, 61, STR).settle();
    assert_eq!(words(&probe.scratchpad()[256..320]), [0x8082_8282; 256]);
    assert_eq!((probe.read(IPU_CTRL), probe.read(INTC_STAT)), (0, IPU_INTERRUPT));
}

#[test]
fn the_ipus_registers_repeat_and_a_byte_store_keeps_the_other_settings() {
    let mut probe = Probe::new();
    probe.write(IPU_CTRL + 0x100, 0x0011_0000).store(IPU_CTRL + 3, 1, 2);
    assert_eq!(probe.read(IPU_CTRL + 0xf00), 0x0211_0000);
}
