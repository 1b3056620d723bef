use twinstep_cards::layout::Entry;
use twinstep_cards::volume::{Place, Volume};
use twinstep_cards::{Flash, Pages, Progress, Stamp};
use twinstep_iop::{Card, IOP_HZ, Iop, Irq};

use crate::{start_dma, wait_for};

const BLOCK: usize = 144;

/// Queues commands by DMA, a block each, as the card driver does.
fn send(iop: &mut Iop, commands: &[Vec<u8>]) -> Vec<Vec<u8>> {
    iop.write32(0x1f80_8268, 0x3bc);
    iop.write32(0x1f80_8200 + 4 * commands.len() as u32, 0);
    for (index, command) in (0..).zip(commands) {
        let length = command.len() as u32 + 1;
        iop.write32(0x1f80_8200 + 4 * index, length << 18 | length << 8 | 0x72);
        iop.copy_to_ram(0x1000 + index * BLOCK as u32, &[&[0x81], &command[..]].concat());
    }
    start_dma(iop, 11, 0x1000, BLOCK as u32 / 4, commands.len() as u32, true);
    start_dma(iop, 12, 0x2000, BLOCK as u32 / 4, commands.len() as u32, false);
    iop.write32(0x1f80_8268, 0x3b1);
    wait_for(iop, Irq::Sio2);
    assert_eq!(iop.read32(0x1f80_826c) & 0xf000, 0x1000);
    iop.ram()[0x2000..].chunks(BLOCK).take(commands.len()).map(<[u8]>::to_vec).collect()
}

fn at(command: u8, page: u8) -> Vec<u8> {
    vec![command, page, 0, 0, 0, page, 0, 0]
}

fn write(fill: u8) -> Vec<u8> {
    [vec![0x42, 128], vec![fill; 128], vec![0; 3]].concat()
}

fn read(iop: &mut Iop, page: u8) -> Vec<u8> {
    send(iop, &[at(0x23, page), [vec![0x43, 128], vec![0; 131]].concat()])[1][4..134].to_vec()
}

fn with_card(card: Card) -> Iop {
    let mut iop = Iop::new();
    iop.insert_card(0, Some(card));
    iop
}

#[test]
fn a_card_tells_its_size_and_keeps_the_driver_s_terminator() {
    let mut iop = with_card(Card::blank());
    let replies = send(
        &mut iop,
        &[vec![0x28, 0, 0, 0], vec![0x27, 0x5a, 0, 0], [vec![0x26], vec![0; 11]].concat()],
    );
    assert_eq!((replies[0][3], replies[1][4]), (0x55, 0x5a));
    assert_eq!(replies[2][2..13], [0x2b, 0, 2, 0x10, 0, 0, 0x40, 0, 0, 0x52, 0x5a]);
}

#[test]
fn flash_only_clears_bits_until_it_is_erased() {
    let mut iop = with_card(Card::blank());
    send(&mut iop, &[at(0x22, 17), write(0x3c), at(0x22, 17), write(0x0f)]);
    assert_eq!(read(&mut iop, 17), [vec![0x0c; 128], vec![0, 0x55]].concat());
    send(&mut iop, &[at(0x21, 16), vec![0x82, 0, 0]]);
    assert_eq!(read(&mut iop, 17)[..128], [0xff; 128]);
}

#[test]
fn a_read_runs_on_through_the_spare_bytes_into_the_next_page() {
    let mut flash = Flash::erased(8);
    (0..2).for_each(|page| flash.write_page(page, &[page as u8 + 1; 512]));
    let mut iop = with_card(Card::new(flash.clone()));
    let next = |count: u8| [vec![0x43, count], vec![0; count as usize + 3]].concat();
    let commands = [at(0x23, 0), next(128), next(128), next(128), next(128), next(16), next(128)];
    let replies = send(&mut iop, &commands);
    assert_eq!(replies[4][4..132], [1; 128]);
    assert_eq!(replies[5][4..20], flash.raw_page(0)[512..]);
    assert_eq!(replies[6][4..132], [2; 128]);
}

#[test]
fn the_terminator_is_told_in_both_places_and_outlasts_a_transfer() {
    let mut iop = with_card(Card::blank());
    let ask = |iop: &mut Iop| send(iop, &[vec![0x28, 0, 0, 0]])[0][2..5].to_vec();
    assert_eq!(ask(&mut iop), [0x2b, 0x55, 0x55]);
    send(&mut iop, &[vec![0x27, 0x5a, 0, 0]]);
    assert_eq!(ask(&mut iop), [0x2b, 0x5a, 0x5a]);
}

#[test]
fn a_swapped_card_refuses_everything_until_it_is_authenticated() {
    let mut iop = with_card(Card::blank());
    read(&mut iop, 0);
    iop.insert_card(0, Some(Card::formatted()));
    let replies = send(&mut iop, &[vec![0x11, 0, 0], at(0x21, 0), vec![0x82, 0, 0], write(0)]);
    assert_eq!((replies[0][3], replies[2][3], replies[3][133]), (0x66, 0x66, 0x66));
    assert_eq!(*iop.card_mut(0).unwrap().flash(), Flash::formatted(8));
    assert_eq!(send(&mut iop, &[vec![0xf3, 0, 0, 0], vec![0x11, 0, 0]])[1][3], 0x55);
    assert_eq!(read(&mut iop, 0)[..4], *b"Sony");
}

/// Writes a file of one cluster, as a driver would, and leaves it closed or open.
fn write_file(card: &mut impl Pages, name: &str, fill: u8, mode: u16) {
    write_file_in(card, Place::default(), name, fill, mode);
}

fn write_file_in(card: &mut impl Pages, folder: Place, name: &str, fill: u8, mode: u16) {
    let mut volume = Volume::mount(card).unwrap();
    let place = volume.child(folder, name.as_bytes());
    let place =
        place.or_else(|_| volume.create(folder, name.as_bytes(), mode, Stamp::default())).unwrap();
    let entry = volume.entry(place).unwrap();
    let mut chain = volume.chain(entry.cluster).unwrap();
    volume.grow(&mut chain, 1024).unwrap();
    volume.write(&chain, 0, &[fill; 1024]).unwrap();
    volume.set_entry(place, &Entry { mode, length: 1024, cluster: chain[0], ..entry }).unwrap();
}

/// The second, from `from` on, in which the card settles if it is left alone.
fn settles_at(card: &mut Card, from: u64) -> Option<u64> {
    (from..from + 100).find(|second| {
        card.watch(second * IOP_HZ);
        card.take_settled().is_some()
    })
}

#[test]
fn a_card_settles_once_it_is_quiet_with_every_file_closed() {
    let mut card = Card::formatted();
    assert_eq!(settles_at(&mut card, 0), None);
    write_file(&mut card, "a", 1, Entry::NEW_FILE);
    (0..20).for_each(|second| card.watch(second * IOP_HZ));
    assert!(card.take_settled().is_none() && card.is_stalled(20 * IOP_HZ));
    write_file(&mut card, "a", 2, Entry::CLOSED_FILE);
    assert_eq!(settles_at(&mut card, 20), Some(25));
}

/// A card that has been left with a save of these files.
fn with_save(names: &[&str]) -> Card {
    let mut flash = Flash::formatted(8);
    let mut volume = Volume::mount(&mut flash).unwrap();
    volume.create(Place::default(), b"GAME", Entry::NEW_DIRECTORY, Stamp::default()).unwrap();
    write_save(&mut flash, names, 0);
    Card::new(flash)
}

fn write_save(card: &mut impl Pages, names: &[&str], fill: u8) {
    for name in names {
        let save = Volume::mount(&mut *card).unwrap().child(Place::default(), b"GAME").unwrap();
        write_file_in(card, save, name, fill, Entry::CLOSED_FILE);
    }
}

#[test]
fn a_save_that_may_have_more_files_to_come_is_waited_for_and_a_crash_does_not_cut_it() {
    for (written, is_whole) in [
        (&["a", "b"][..], true),
        (&["icon.sys", "b", "a"], true),
        (&["a"], false),
        (&["icon.sys"], false),
        (&["a", "b", "new"], false),
    ] {
        let mut card = with_save(&["icon.sys", "VIEW.ICO", "a", "b"]);
        write_save(&mut card, written, 1);
        let mut crashed = card.clone();
        crashed.settle_if(Progress::Whole);
        assert_eq!(crashed.take_settled().is_some(), is_whole, "{written:?}");
        assert_eq!(settles_at(&mut card, 0), Some(if is_whole { 1 } else { 5 }), "{written:?}");
    }
}

#[test]
fn a_guest_that_saves_again_and_again_is_never_cut_between_two_files() {
    for period in 20..40 {
        let (mut card, mut after_save) = (with_save(&["a", "b", "slot2"]), None);
        let settled = (0..).find_map(|tenth: u64| {
            match (tenth % period, (tenth / period + 1) as u8) {
                (0, fill) => write_save(&mut card, &["a"], fill),
                (4, fill) => {
                    write_save(&mut card, &["b"], fill);
                    after_save = Some(card.flash().clone());
                }
                _ => {}
            }
            card.watch(tenth * IOP_HZ / 10);
            card.take_settled()
        });
        assert!(settled == after_save, "{period}");
    }
}

#[test]
fn a_file_that_is_never_closed_holds_saves_up_only_once() {
    let mut card = Card::formatted();
    write_file(&mut card, "log", 1, Entry::NEW_FILE);
    assert_eq!(settles_at(&mut card, 0), Some(30));
    write_file(&mut card, "log", 2, Entry::NEW_FILE);
    write_file(&mut card, "save", 2, Entry::CLOSED_FILE);
    assert_eq!(settles_at(&mut card, 40), Some(45));
}

/// mymc sets the closed bit on no file.
#[test]
fn a_file_that_came_without_its_closed_bit_is_open_only_once_it_is_written() {
    let mut flash = Flash::formatted(8);
    write_file(&mut flash, "imported", 1, Entry::NEW_FILE);
    let mut card = Card::new(flash);
    write_file(&mut card, "other", 1, Entry::CLOSED_FILE);
    assert_eq!(settles_at(&mut card, 0), Some(5));
    write_file(&mut card, "imported", 2, Entry::NEW_FILE);
    assert_eq!(settles_at(&mut card, 10), Some(40));
}

#[test]
fn a_guest_that_never_pauses_still_gets_its_writes_kept() {
    let mut card = Card::formatted();
    let settled = (0..100).find(|&second| {
        write_file(&mut card, "save", second as u8, Entry::CLOSED_FILE);
        card.watch(second * IOP_HZ);
        card.take_settled().is_some()
    });
    assert_eq!(settled, Some(30));
}

#[test]
fn a_card_that_is_torn_does_not_settle_when_its_guest_stops() {
    let mut flash = Flash::formatted(8);
    (0..20).for_each(|file| write_file(&mut flash, &file.to_string(), 1, Entry::CLOSED_FILE));
    for page in Flash::formatted(8).differences(&flash) {
        let mut card = Card::new(flash.clone());
        card.set_raw_page(page, &twinstep_cards::ERASED);
        card.settle_if(Progress::FileOpen);
        assert!(card.take_settled().is_none(), "page {page}");
    }
}

fn through_state(card: &Card) -> (Vec<u8>, Card) {
    let mut bytes = Vec::new();
    twinstep_schema::encode(card, &mut bytes);
    let card = twinstep_schema::decode(&bytes).unwrap();
    (bytes, card)
}

fn with_secret(megabytes: u32) -> Flash {
    let mut flash = Flash::formatted(megabytes);
    write_file(&mut flash, "other", b'S', Entry::CLOSED_FILE);
    flash
}

#[test]
fn a_state_holds_only_the_pages_that_were_used() {
    let mut flash = with_secret(128);
    (2000..200_000).for_each(|page| flash.write_page(page, &[(page % 32 / 16) as u8 * b'S'; 512]));
    let mut card = Card::new(flash);
    write_file(&mut card, "own", b'O', Entry::CLOSED_FILE);
    let (bytes, mut alone) = through_state(&card);
    let holds = |fill| bytes.windows(64).any(|run| run == [fill; 64]);
    assert!(holds(b'O') && !holds(b'S') && bytes.len() < 300_000);
    assert_eq!(alone.page(2016), [0; 512]);
    assert!(!alone.take_missed());
    assert_eq!(alone.page(2000), [0xff; 512]);
    assert!(alone.take_missed());
}

#[test]
fn a_state_takes_up_its_save_on_the_card_that_it_began_on() {
    let mut card = Card::new(with_secret(8));
    card.make_known();
    write_file(&mut card, "own", 1, Entry::NEW_FILE);
    let (_, saved) = through_state(&card);
    let mut again = Card::new(with_secret(8));
    again.resume(Some(&saved));
    assert!(again.flash() == card.flash() && again.is_known() && again.is_saving());
}

#[test]
fn a_state_changes_no_card_that_has_changed_under_it() {
    let mut card = Card::new(with_secret(8));
    card.make_known();
    write_file(&mut card, "own", 1, Entry::NEW_FILE);
    let (_, saved) = through_state(&card);
    write_file(&mut card, "own", 2, Entry::CLOSED_FILE);
    settles_at(&mut card, 0);
    let finished = card.flash().clone();
    write_file(&mut card, "half", 3, Entry::NEW_FILE);
    card.resume(Some(&saved));
    assert!(*card.flash() == finished && !card.is_known() && !card.is_saving());
}

#[test]
fn a_change_that_the_guest_never_saw_is_no_swap() {
    let mut card = Card::new(with_secret(8));
    card.make_known();
    card.page(0);
    let mut changed = Card::formatted();
    changed.resume(Some(&through_state(&card).1));
    assert!(changed.is_known() && *changed.flash() == Flash::formatted(8));
}
