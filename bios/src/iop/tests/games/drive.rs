//! cdvdman and its servers.

use crate::iop::memory::bytes_of;
use crate::iop::tests::drive::{
    LBA, S_COMMAND, SECTOR, SIZE, image, n_command, open, sectors, with_disc,
};
use crate::iop::tests::ee::REPLY;
use crate::iop::tests::rig::{Call, MILLISECOND, Rig};

const SYNC: Call = ("sceCdSync", &[0]);
const ERROR: Call = ("sceCdGetError", &[]);

#[test]
fn a_read_may_run_over_the_discs_end_but_not_start_beyond_it() {
    let mut rig = with_disc();
    let (buffer, mode) = (rig.buffer(3 * SECTOR), rig.data(&[0]));
    assert_eq!(rig.calls([("sceCdRead", &[399, 3, buffer, mode]), SYNC, ERROR]), [1, 0, 0]);
    assert!(rig.iop.copy_from_ram(buffer, SECTOR) == sectors(399, 1));
    assert_eq!(rig.calls([("sceCdRead", &[400, 1, buffer, mode]), SYNC, ERROR]), [1, 0, 0x30]);
}

#[test]
fn a_read_of_no_sectors_ends() {
    let mut rig = with_disc();
    let (mode, callback) = (rig.data(&[0]), rig.function(&[], 0));
    rig.calls([("sceCdCallback", &[callback.address]), ("sceCdRead", &[30, 0, 0, mode]), SYNC]);
    assert_eq!(rig.runs(callback), 1);
}

#[test]
fn a_read_with_no_disc_fails_as_its_release_does() {
    for (release, answers) in [(1600, [1, 0, 0x12]), (2100, [0, 0, 0]), (2430, [0, 0, 0xfe])] {
        let mut rig = Rig::connected();
        rig.reboot_with(release, &[]);
        let mode = rig.data(&[0]);
        assert_eq!(rig.calls([("sceCdRead", &[16, 1, 0, mode]), SYNC, ERROR]), answers);
    }
}

#[test]
fn the_callback_runs_in_the_interrupt_and_can_start_the_next_read() {
    let mut rig = with_disc();
    let (buffer, mode) = (rig.buffer(SECTOR), rig.data(&[0]));
    let read = ("sceCdRead", &[30, 1, buffer, mode][..]);
    let inside = [("QueryIntrContext", &[][..]), ("sceCdSync", &[1]), read];
    let callback = rig.function(&inside, 0);
    rig.calls([("sceCdCallback", &[callback.address]), read]);
    rig.run_until(|rig| rig.runs(callback) == 1);
    assert_eq!([0, 1, 2].map(|call| rig.result(callback, call)), [1, 0, 1]);
}

#[test]
fn the_read_position_grows_and_is_zero_afterwards() {
    let mut rig = with_disc();
    let (buffer, mode) = (rig.buffer(48 * SECTOR), rig.data(&[0]));
    rig.call("sceCdRead", &[0, 48, buffer, mode]);
    let mut seen = Vec::new();
    for _ in 0..20 {
        seen.push(rig.call("sceCdGetReadPos", &[]) as usize / SECTOR);
        rig.run(5 * MILLISECOND);
    }
    seen.dedup();
    assert_eq!(seen, [0, 16, 32, 0]);
}

#[test]
fn a_cd_read_can_keep_each_sectors_header() {
    let mut rig = with_disc();
    let (buffer, mode) = (rig.buffer(2 * 2340), rig.data(&[2 << 16]));
    rig.calls([("sceCdRead", &[30, 2, buffer, mode]), SYNC]);
    let second = rig.iop.copy_from_ram(buffer + 2340, 2340);
    assert_eq!(second[..4], [0, 2, 0x31, 2]);
    assert!(second[12..][..SECTOR] == sectors(31, 1));
}

#[test]
fn the_drive_starts_paused_and_disk_ready_waits_out_a_command() {
    let mut rig = with_disc();
    assert_eq!(rig.rpc(S_COMMAND, 12, &[])[0], 10);
    rig.call("sceCdSeek", &[300]);
    assert_eq!(rig.rpc(0x8000_059a, 0, &[0; 4])[0], 2);
    assert_eq!(rig.call("sceCdSync", &[1]), 0);
}

#[test]
fn the_power_off_server_does_not_answer() {
    let mut rig = with_disc();
    let client = rig.bind(0x8000_0596);
    rig.send_call(client, 1, &[], true);
    rig.run(200 * MILLISECOND);
    assert!(rig.ee.commands.is_empty());
    assert_eq!(rig.rpc(0x8000_0592, 0, &[0; 4])[0], 1);
}

#[test]
fn paths_are_found_as_games_misspell_them() {
    let mut rig = with_disc();
    let record = rig.buffer(36);
    for path in ["\\DATA.BIN;1;1", "\\DATA.BIN;1  ", "DATA.BIN  ", "/data.bin", "\\.\\DATA.BIN"] {
        let name = rig.text(path);
        assert_eq!(rig.call("sceCdSearchFile", &[record, name]), 1, "{path}");
        assert_eq!(rig.words(record), [LBA, SIZE]);
        assert!(open(&mut rig, &format!("cdrom0:{path}"), 1) as i32 > 0, "{path}");
    }
    let root = rig.text("\\.");
    assert_eq!((rig.call("sceCdSearchFile", &[record, root]), rig.word(record)), (1, 18));
}

#[test]
fn a_stream_tells_of_all_its_banks_but_one() {
    let mut rig = with_disc();
    assert_eq!(n_command(&mut rig, 9, &[80, 8, 0, 5]), 1);
    assert_eq!(n_command(&mut rig, 9, &[0, 0, 0, 6]), 0);
    n_command(&mut rig, 9, &[50, 0, 0, 1]);
    rig.run(500 * MILLISECOND);
    assert_eq!(n_command(&mut rig, 9, &[0, 0, 0, 6]), 70);
}

#[test]
fn a_streams_banks_call_the_callback_until_release_2_6() {
    for (release, calls, last) in [(2100, 5, 8), (2430, 4, 1), (2800, 0, 0)] {
        let mut rig = with_disc();
        rig.reboot_with(release, &[]);
        let callback = rig.function(&[], 0);
        rig.calls([
            ("sceCdCallback", &[callback.address]),
            ("sceCdStInit", &[32, 4, 0]),
            ("sceCdStStart", &[100, 0]),
            ("DelayThread", &[300_000]),
            ("sceCdStStop", &[]),
            ("DelayThread", &[1000]),
        ]);
        assert_eq!((rig.runs(callback), rig.arguments(callback)[0]), (calls, last));
    }
}

#[test]
fn a_discs_stream_module_is_called_at_the_end_of_each_command() {
    let mut rig = with_disc();
    let [of_iop, of_ee, of_program] = [(); 3].map(|()| rig.function(&[], 0));
    let (buffer, mode, error) = (rig.buffer(SECTOR), rig.data(&[0]), rig.data(&[9]));
    let timeouts = [-15, -17].map(|code: i32| rig.call("sceCdSC", &[code as u32, error]));
    assert_eq!(timeouts, [15_000, 5_000]);
    rig.calls([
        ("sceCdstm0Cb", &[of_iop.address]),
        ("sceCdstm1Cb", &[of_ee.address]),
        ("sceCdCallback", &[of_program.address]),
    ]);
    for (stream, runs) in [(1, [2, 0, 1]), (2, [2, 2, 2]), (0, [2, 2, 3])] {
        let results = rig.calls([
            ("sceCdSC", &[stream, error]),
            ("sceCdNop", &[]),
            SYNC,
            ("sceCdRE", &[30, 1, buffer, mode]),
            SYNC,
            ("sceCdSC", &[!0, error]),
            ("sceCdSync", &[17]),
        ]);
        assert_eq!(results[5..], [stream as i32, (stream != 0).into()]);
        assert_eq!([of_iop, of_ee, of_program].map(|callback| rig.runs(callback)), runs);
    }
    assert_eq!((rig.arguments(of_iop)[0], rig.word(error)), (1, 0));
}

#[test]
fn the_console_has_an_identity_and_has_been_set_up() {
    let mut rig = with_disc();
    let [id, model, block, status] = [32; 4].map(|size| rig.buffer(size));
    rig.calls([
        ("sceCdRI", &[id, status]),
        ("sceCdRM", &[model, status]),
        ("sceCdOpenConfig", &[1, 0, 2, status]),
        ("sceCdReadConfig", &[block, status]),
    ]);
    assert!(rig.words(id) != [0, 0] && rig.string(model).starts_with("SCPH-"));
    let [_, language, flags] = rig.iop.copy_from_ram(block + 15, 3)[..] else { unreachable!() };
    assert_eq!((language & 0x1f, flags & 0x80), (1, 0x80));
}

#[test]
fn the_clock_drops_the_months_top_bit_and_reads_alike_by_every_call() {
    let mut rig = with_disc();
    rig.rpc(S_COMMAND, 2, &[0, 5, 4, 3, 0, 0x29, 0x82, 0x08]);
    let time = [0, 5, 4, 3, 0, 0x29, 0x02, 0x08];
    assert_eq!(rig.ee.bytes(REPLY + 4, 8), time);
    let (first, second, device) = (rig.buffer(8), rig.buffer(8), rig.text("cdrom0:"));
    rig.calls([("sceCdRC", &[first]), ("devctl", &[device, 0x430c, 0, 0, second, 8])]);
    assert_eq!([first, second].map(|at| rig.iop.copy_from_ram(at, 8)), [time; 2]);
    assert_eq!(rig.rpc(S_COMMAND, 39, &bytes_of(&[0]))[..3], [1, 0, 0]);
}

#[test]
fn each_layer_has_files_of_its_own() {
    let mut rig = Rig::connected();
    let layers = [&image()[..], &image()[16 * SECTOR..]].concat();
    rig.host.disc = Some(twinstep_formats::Disc::from_bytes("test", layers).unwrap().into());
    let (record, name, toc) = (rig.buffer(36), rig.text("\\DATA.BIN;1"), rig.buffer(2064));
    rig.call("sceCdReadDvdDualInfo", &[record, record + 4]);
    let [is_dual, origin] = rig.words(record);
    assert_eq!((is_dual, origin), (1, 400));
    for (call, lba) in [("sceCdSearchFile", LBA), ("sceCdLayerSearchFile", origin + LBA)] {
        assert_eq!((rig.call(call, &[record, name, 1]), rig.word(record)), (1, lba));
    }
    // The second layer's volume counts from there, so its descriptor is 16 further on.
    let mode = rig.data(&[0]);
    rig.calls([("sceCdRead", &[origin + 16, 1, toc, mode]), SYNC]);
    assert!(rig.iop.copy_from_ram(toc, SECTOR) == sectors(16, 1));
    let file = open(&mut rig, "cdrom1:\\DATA.BIN;1", 1);
    rig.call("read", &[file, toc, SECTOR as u32]);
    assert!(rig.iop.copy_from_ram(toc, SECTOR) == sectors(LBA, 1));
    rig.calls([("sceCdStStart", &[origin + LBA + 1, mode]), ("sceCdStRead", &[1, toc, 1, 0])]);
    assert!(rig.iop.copy_from_ram(toc, SECTOR) == sectors(LBA + 1, 1));
    // The drive itself, and so a disc's own driver, knows where the first layer really ends.
    rig.call("sceCdGetToc", &[toc]);
    assert_eq!(rig.word(toc + 20).swap_bytes(), 0x3_0000 + 399);
}

#[test]
fn a_reads_mode_sets_its_speed() {
    // 150 sectors of a CD take two seconds at 1x. The speed for streams is 10.3x.
    for (speed, milliseconds) in [(2, 2000), (3, 1000), (0, 194)] {
        let mut rig = with_disc();
        let (buffer, mode) = (rig.buffer(150 * SECTOR), rig.data(&[speed << 8]));
        rig.calls([("sceCdRead", &[100, 1, buffer, mode]), SYNC]);
        let start = rig.iop.cycle;
        rig.calls([("sceCdRead", &[101, 150, buffer, mode]), SYNC]);
        let taken = (rig.iop.cycle - start) / MILLISECOND;
        assert!(taken.abs_diff(milliseconds) < 5, "{taken} ms at speed {speed}");
    }
}

#[test]
fn the_drives_server_module_can_be_stopped_and_unloaded() {
    let mut rig = with_disc();
    let (name, result) = (rig.text("cdvd_ee_driver"), rig.buffer(4));
    let id = rig.call("SearchModuleByName", &[name]);
    let results = rig.calls([
        ("StopModule", &[id as u32, 0, 0, result]),
        ("UnloadModule", &[id as u32]),
        ("SearchModuleByName", &[name]),
        ("sceCdDiskReady", &[0]),
    ]);
    assert_eq!((results, rig.word(result)), ([id, id, -202, 2], 1));
    assert_eq!(rig.bind(S_COMMAND).0, 0);
}
