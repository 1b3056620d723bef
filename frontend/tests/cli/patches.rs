//! Patches through a change of program, a save state and code that is loaded later.

use twinstep_formats::Elf;

use crate::rig::{ENTRY, FOREVER, Rig};

/// Prints the letter that its second instruction holds.
fn prints(letter: u8) -> [u32; 3] {
    // lui t0, 0x1001; li t1, letter; sb t1, -0xe80(t0)
    [0x3c08_1001, 0x2409_0000 | u32::from(letter), 0xa109_f180]
}

fn patch(place: u8, letter: u8) -> String {
    format!("patch={place},EE,{:08x},byte,{letter:02x}\n", ENTRY + 4)
}

/// `first.elf` prints `a` and starts `b.elf`, which prints `b` for ever, once a frame. Returns the
/// names of their patch files.
fn two_programs(rig: &Rig) -> [String; 2] {
    // lui a0, 0x10; ori a0, a0, 0x24; li a1, 0; li a2, 0; li v1, 6; syscall
    let exec = [0x3c04_0010, 0x3484_0024, 0x2405_0000, 0x2406_0000, 0x2403_0006, 0xc];
    let path = b"host:b.elf\0\0".as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let first: Vec<_> = prints(b'a').into_iter().chain(exec).chain(path).collect();
    rig.write_elf("first.elf", &first);
    // li t2, 4; sw t2, INTC_STAT; 1: lw t3, INTC_STAT; andi t3, t3, 4; beqz t3, 1b; nop; j start
    let wait = [0x240a_0004, 0xad0a_f000, 0x8d0b_f000, 0x316b_0004, 0x1160_fffd, 0, 0x0804_0000, 0];
    rig.write_elf("b.elf", &[&prints(b'b')[..], &wait].concat());
    ["first.elf", "b.elf"]
        .map(|name| format!("{:08X}.pnach", Elf::open(rig.path(name)).unwrap().crc()))
}

fn letters(rig: &Rig, flags: &str) -> String {
    let ran = rig.run(&format!("first.elf --headless --frames 4 {flags}")).expect(0);
    let mut letters: Vec<_> = ran.out.trim().chars().collect();
    letters.dedup();
    letters.into_iter().collect()
}

#[test]
fn each_program_gets_its_own_patches_before_its_first_instruction() {
    let rig = Rig::new();
    let [first, second] = two_programs(&rig);
    rig.write(&first, patch(0, b'X') + &patch(1, b'!'));
    rig.write(&second, patch(0, b'Y'));
    rig.write("any.pnach", patch(0, b'Z'));
    assert_eq!(letters(&rig, ""), "ab");
    assert_eq!(letters(&rig, &format!("--patch {first}")), "Xb");
    assert_eq!(letters(&rig, &format!("--patch {first} --patch {second}")), "XY");
    assert_eq!(letters(&rig, "--patch any.pnach"), "Z");
}

#[test]
fn a_save_state_gets_its_own_programs_lines_for_each_frame_and_none_for_the_start() {
    let rig = Rig::new();
    let [first, second] = two_programs(&rig);
    letters(&rig, "--save-state b.state");
    let flags = format!("--load-state b.state --patch {first} --patch {second}");
    rig.write(&first, patch(1, b'!'));
    rig.write(&second, patch(0, b'Y'));
    assert_eq!(letters(&rig, &flags), "b");
    rig.write(&second, patch(1, b'Y'));
    assert!(letters(&rig, &flags).ends_with('Y'));
}

#[test]
fn a_dpatch_changes_code_that_is_made_later_before_it_first_runs() {
    let rig = Rig::new();
    // After a wait of some frames, it stores `nop; li t1, 'a'; sb t1, -0xe80(t0); b .` at 0x200000,
    // and jumps there.
    let mut code = vec![0x3c08_1001, 0x3c0a_0020, 0x3c0c_0040, 0x1580_ffff, 0x258c_ffff];
    for (offset, word) in (4..).step_by(4).zip([0x2409_0061, 0xa109_f180, FOREVER[0]]) {
        code.extend([0x3c0b_0000 | word >> 16, 0x356b_0000 | word & 0xffff, 0xad4b_0000 | offset]);
    }
    code.extend([0x0140_0008, 0]);
    rig.write_elf("a.elf", &code);
    rig.write("a.pnach", "dpatch=0,2,1,0,24090061,4,A109F180,0,24090058");
    let early = rig.run("a.elf --headless --frames 1 --save-state early.state").expect(0);
    assert_eq!(early.out, "");
    let reports =
        ["--frames 9", "--frames 9 --cpu interpreter", "--frames 8 --load-state early.state"].map(
            |flags| {
                let ran =
                    rig.run(&format!("a.elf --headless --patch a.pnach --report r.json {flags}"));
                assert_eq!(ran.expect(0).out.trim(), "X", "{flags}");
                rig.json("r.json")["state_hash"].clone()
            },
        );
    assert!(reports.iter().all(|hash| *hash == reports[0]));
}

#[test]
fn no_named_group_applies_unasked() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &[&prints(b'a')[..], &FOREVER].concat());
    rig.write("a.pnach", format!("[Wide]\n{}[Wider]\n{}", patch(0, b'X'), patch(0, b'Y')));
    let ran = rig.run("a.elf --headless --frames 1 --patch a.pnach").expect(0);
    assert_eq!(ran.out.trim(), "a");
    ran.says("--patch-group picks: Wide, Wider");
}
