//! The console's region and language.

use std::sync::Arc;

use twinstep_formats::{Disc, Elf};
use twinstep_machine::{Language, Machine, Program};

use super::*;

pub fn boot_with(asm: &Asm, disc: Option<Arc<Disc>>, language: Option<Language>) -> Machine {
    let program = Program { disc, ..Program::from_elf(Elf::parse("test.elf", asm.elf()).unwrap()) };
    Machine::boot(&program, &Options { language, ..Options::default() }).unwrap()
}

/// The demo disc, with the start of its SYSTEM.CNF written over.
fn disc(name: &str, video: &str) -> Arc<Disc> {
    let mut image = twinstep_testroms::DEMO_DISC.to_vec();
    let sector = image.chunks_exact_mut(2048).find(|sector| sector.starts_with(b"BOOT2")).unwrap();
    let text = format!("BOOT2=cdrom0:\\{name};1\nVMODE={video}\n");
    sector[..text.len()].copy_from_slice(text.as_bytes());
    Arc::new(Disc::from_static("disc", image.leak()).unwrap())
}

#[test]
fn the_region_follows_the_disc_in_the_rom_the_settings_the_video_mode_and_the_drive() {
    for (name, video, letter, language, hertz, model) in [
        ("SLUS_202.67", "NTSC", b'A', 1, 60, b'1'),
        ("SLES_522.37", "PAL", b'E', 1, 50, b'4'),
        ("MAIN.ELF", "PAL", b'E', 1, 50, b'4'),
        ("SLPS_251.21", "NTSC", b'J', 0, 60, b'0'),
    ] {
        let mut asm = Asm::default();
        asm.call(GET_OSD_CONFIG, &[ZEROS]).must_hold(ZEROS, 0x4000 | (0x1_0010 * language));
        asm.load(V0, 0xbfc7_ff50).keep_bits(V0, 0xff_0000).must_be(V0, u32::from(letter) << 16);
        // ROMVER is the file after that text.
        asm.load(V0, 0xbfc7_ff64).keep_bits(V0, 0xff).must_be(V0, letter.into());
        asm.await_blank().await_blank().exit();
        let mut machine = boot_with(&asm, Some(disc(name, video)), None);
        assert_eq!(finish(&mut machine), Stop::Exited(0), "{name}");
        assert_eq!(294_912_000_u64.div_ceil(machine.cycles_per_frame()), hertz, "{name}");
        assert_eq!(machine.iop_mut().drive.s_command(0x17, &[8], 0).unwrap()[2], model, "{name}");
    }
}

#[test]
fn the_language_can_be_set_and_the_later_ones_show_only_in_the_second_block() {
    for (language, first, second) in [(Language::French, 2, 2), (Language::Korean, 1, 9)] {
        let mut asm = Asm::default();
        asm.call(GET_OSD_CONFIG, &[ZEROS]).must_hold(ZEROS, 0x4010 | first << 16);
        asm.call(GET_OSD_CONFIG2, &[ZEROS, 4, 0]).must_hold(ZEROS, 0x2_0000 | second << 24).exit();
        let mut machine = boot_with(&asm, None, Some(language));
        assert_eq!(finish(&mut machine), Stop::Exited(0));
        let drive = &mut machine.iop_mut().drive;
        drive.s_command(0x40, &[0, 1, 2], 0);
        let blocks = [(); 2].map(|()| drive.s_command(0x41, &[], 0).unwrap());
        assert_eq!(u32::from(blocks[1][1]), 0x20 | second);
    }
}

#[test]
fn the_settings_keep_what_is_written_wherever_the_buffer_is() {
    let mut asm = Asm::default();
    asm.store(ZEROS, 0x2014).call(SET_OSD_CONFIG, &[ZEROS]).call(GET_OSD_CONFIG, &[SCRATCHPAD]);
    asm.must_hold(SCRATCHPAD, 0x2014).call(SET_OSD_CONFIG2, &[ZEROS, 4, 124]);
    asm.store(ZEROS, 9).store(ZEROS + 8, 9).call(GET_OSD_CONFIG2, &[ZEROS, 12, 120]);
    asm.must_hold(ZEROS, 0).must_hold(ZEROS + 4, 0x2014).must_hold(ZEROS + 8, 9).exit().passes();
}
