//! The demo, played as a user would.

use twinstep_machine::{Buttons, Card, PadState};
use twinstep_testroms::DEMO_DISC;

use crate::guest::Guest;

const FRAME_COUNT: u32 = 0x358;
const CORE_1_ENVELOPES: u32 = 0x40a;

fn eye(guest: &Guest) -> [f32; 3] {
    [0, 4, 8].map(|offset| f32::from_bits(guest.field("activeCamPtr", offset)))
}

/// Runs, and returns the game's frames, triangles and pixels in that time.
fn measure(guest: &mut Guest, fields: u64) -> [u64; 3] {
    let totals = |guest: &mut Guest| {
        let work = guest.machine.work();
        [guest.field("ccSys", FRAME_COUNT).into(), work.triangles, work.pixels]
    };
    let before = totals(guest);
    guest.run(fields);
    let after = totals(guest);
    [0, 1, 2].map(|i| after[i] - before[i])
}

#[test]
fn left_alone_it_boots_like_the_game_and_tours_the_town_with_music() {
    let mut guest = Guest::boot(DEMO_DISC);
    guest.run_to("scene: town", 220);
    for line in ["iop: release 2430", "card: load: NO SAVE YET", "movie: 12 pictures"] {
        assert!(guest.console.contains(line), "no {line:?} in:\n{}", guest.console);
    }
    guest.run(240 - guest.machine.frames());
    let start = eye(&guest);
    guest.machine.take_samples();

    let [frames, triangles, _] = measure(&mut guest, 20);
    assert_eq!(frames, 10);
    assert!(triangles > frames * 3000, "{triangles} triangles");
    assert!(eye(&guest)[0] > start[0] + 100.0);
    let loudest = guest.machine.take_samples().iter().map(|[left, _]| left.unsigned_abs()).max();
    assert!((2000..32000).contains(&loudest.unwrap()), "{loudest:?}");
    assert!(guest.machine.unimplemented().is_empty(), "{:?}", guest.machine.unimplemented());
}

#[test]
fn it_polls_for_each_blank_and_its_handler_counts_them_all() {
    let mut guest = Guest::hurry(DEMO_DISC, Buttons::CROSS);
    guest.run(30);
    let counted = |guest: &Guest| guest.word(guest.address("blanks"));
    let (before, frames) = (counted(&guest), guest.field("ccSys", FRAME_COUNT));
    let mut polls = 0;
    for _ in 0..30 {
        guest.run(1);
        let (symbols, pc) = (&guest.machine.elf().unwrap().symbols, guest.machine.ee.core.regs.pc);
        let poll = symbols.lookup("sceGsSyncV").unwrap();
        polls += u32::from((poll.address..poll.address + poll.size).contains(&pc));
    }
    assert_eq!([counted(&guest) - before, guest.field("ccSys", FRAME_COUNT) - frames], [30, 15]);
    assert!(polls >= 15, "{polls} blanks came during the poll");
}

#[test]
fn the_pad_steers_the_camera_and_start_leaves_the_town() {
    let mut guest = Guest::hurry(DEMO_DISC, Buttons::CROSS);
    guest.hold(Buttons::R1);
    guest.run(20);
    let before = eye(&guest);
    guest.run(10);
    let risen = eye(&guest);
    assert!(risen[2] > before[2] + 100.0 && (risen[0] - before[0]).abs() < 1.0, "{risen:?}");

    guest.machine.set_pad(0, Some(PadState { left: [127, 0], ..PadState::default() }));
    guest.run(10);
    assert!(eye(&guest)[0] > risen[0] + 50.0);

    guest.hold(Buttons::START);
    guest.run_to("scene: title", 90);
}

#[test]
fn a_save_is_found_after_the_next_power_on() {
    let mut first = Guest::hurry(DEMO_DISC, Buttons::CROSS);
    first.run_to("card: save: VISITS: 1", 120);
    let saved = first.machine.iop_mut().card_mut(0).unwrap().flash().clone();

    let mut second = Guest::boot(DEMO_DISC);
    second.machine.insert_card(0, Some(Card::new(saved)));
    second.run_to("card: load: VISITS: 1", 200);
}

#[test]
fn a_missing_or_blank_card_is_named() {
    for (card, line) in [(None, "NO MEMORY CARD"), (Some(Card::blank()), "CARD NOT FORMATTED")] {
        let mut guest = Guest::boot(DEMO_DISC);
        guest.machine.insert_card(0, card);
        guest.run_to(line, 200);
    }
}

#[test]
fn triangle_chooses_a_town_of_retail_weight_that_holds_its_frame_rate() {
    let mut guest = Guest::hurry(DEMO_DISC, Buttons::TRIANGLE);
    assert_eq!(guest.word(guest.address("townMode")), 1);
    guest.run(24);

    let [frames, triangles, pixels] = measure(&mut guest, 8);
    assert_eq!(frames, 4);
    assert!(triangles / frames >= 80_000, "{} triangles a frame", triangles / frames);
    assert!(pixels / frames >= 4 * 512 * 448, "{} pixels a frame", pixels / frames);
    let busy = u64::from(guest.word(guest.address("taskCycles")));
    assert!(busy >= guest.machine.cycles_per_frame(), "busy for {busy} cycles of two fields");
    let spu2 = &mut guest.machine.iop_mut().spu2;
    let sounding = (0..24).filter(|voice| spu2.read(CORE_1_ENVELOPES + 16 * voice) != 0).count();
    assert_eq!(sounding, 24);
}

/// A console keeps its ROM's servers, since the reboot image replaces none of them.
#[test]
fn it_reaches_the_town_on_the_roms_servers_too() {
    let mut image = DEMO_DISC.to_vec();
    let mark = image.windows(16).position(|bytes| bytes == b"PsIIfileio  2430").unwrap();
    image[mark + 12..][..4].copy_from_slice(b"1000");
    let guest = Guest::hurry(image.leak(), Buttons::CROSS);
    assert!(guest.console.contains("iop: the ROM's servers"), "{}", guest.console);
}
