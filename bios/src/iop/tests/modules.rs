//! Loading, linking and starting modules, and the patches that ps2sdk programs make.

use super::ee::{LOADFILE, request};
use super::irx::{Irx, import_table, table_header};
use super::rig::{Function, JR_RA, MILLISECOND, Rig};
use crate::iop::layout::KERNEL_END;
use crate::iop::memory::bytes_of;

/// Registers the library `probe`, whose function 4 is the one given back.
pub fn probe(rig: &mut Rig, calls: &[super::rig::Call]) -> Function {
    let function = rig.function(calls, 0);
    let table = [table_header(0x41c0_0000, "probe", 0x101), vec![function.address; 5], vec![0]];
    let table = rig.data(&table.concat());
    let register = ("RegisterLibraryEntries", &[table][..]);
    assert_eq!(rig.calls([register, register]), [0, -214]);
    function
}

pub const TOY: Irx =
    Irx { name: "toy", import: Some(("probe", 0x101, 4)), result: 0, stop_result: 1, bss: 0x300 };

pub fn load(rig: &mut Rig, path: &str, args: &str) -> [i32; 2] {
    let [id, result, ..] =
        rig.rpc(LOADFILE, 0, &request(&[args.len() as u32], &[(8, path), (260, args)]));
    [id, result]
}

#[test]
fn a_module_is_placed_linked_and_started_with_its_arguments() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("toy.irx", &TOY.build())]);
    let seen = probe(&mut rig, &[("GetThreadCurrentPriority", &[])]);
    let [id, result] = load(&mut rig, "host:toy.irx", "one\0two\0");
    let [argc, argv, _, header] = rig.arguments(seen);
    assert_eq!((result, argc, header, rig.result(seen, 0)), (0, 3, KERNEL_END, 8));
    assert_eq!(rig.words::<3>(argv).map(|arg| rig.string(arg)), ["host:toy.irx", "one", "two"]);
    assert_eq!(rig.rpc(LOADFILE, 9, &request(&[], &[(8, "toy")]))[0], id);
    assert_eq!(rig.rpc(LOADFILE, 10, &bytes_of(&[KERNEL_END + 0x300]))[0], id);
    assert_eq!(rig.call("SearchModuleCBByAddr", &[KERNEL_END + 0x40]), KERNEL_END as i32);
    let status: [u32; 19] = rig.refer("ReferModuleStatus", id as u32);
    assert_eq!(
        status[14..],
        [0x3_0203, id as u32, KERNEL_END + 0x30, KERNEL_END + 0x8030, KERNEL_END + 0x30]
    );
    assert_eq!(rig.k.place(KERNEL_END + 0x38), "toy+0x8");
    assert_eq!(rig.rpc(LOADFILE, 7, &bytes_of(&[id as u32, 0]))[0], -211);
}

#[test]
fn failures_have_the_consoles_codes_and_leave_no_memory_behind() {
    let mut rig = Rig::connected();
    let leaves = Irx { result: 1, ..TOY }.build();
    let newer = Irx { import: Some(("thbase", 0x201, 4)), ..TOY }.build();
    let huge = Irx { bss: 0x1f_0000, ..TOY }.build();
    let _folder = rig.host_folder(&[
        ("leaves", &leaves),
        ("newer", &newer),
        ("huge", &huge),
        ("text", b"text"),
    ]);
    probe(&mut rig, &[]);
    let free = rig.k.memory.user.free_bytes();
    assert_eq!(load(&mut rig, "host:leaves", "")[1], 1);
    for (path, code) in [
        ("host:none", -203),
        ("host:text", -201),
        ("host:newer", -200),
        ("host:huge", -400),
        ("mc0:/a", -201),
    ] {
        assert_eq!(load(&mut rig, path, "")[0], code, "{path}");
    }
    assert_eq!(load(&mut rig, "rom0:SYSCLIB", "")[1], 1);
    assert_eq!(rig.k.memory.user.free_bytes(), free);
    assert!(rig.k.recent_rpc().iter().any(|line| line.contains("host:huge")));
}

#[test]
fn a_removable_module_stops_and_unloads() {
    let mut rig = Rig::connected();
    let seen = probe(&mut rig, &[]);
    let file = rig.bytes(&Irx { result: 2, ..TOY }.build());
    let free = rig.k.memory.user.free_bytes();
    let [id, result, ..] = rig.rpc(LOADFILE, 6, &bytes_of(&[file, 0]));
    let id = bytes_of(&[id as u32, 0]);
    assert_eq!((result, rig.rpc(LOADFILE, 8, &id)[0]), (2, -210));
    assert_eq!((rig.rpc(LOADFILE, 7, &id)[1], rig.arguments(seen)[0] as i32), (1, -1));
    assert!(rig.rpc(LOADFILE, 8, &id)[0] > 0);
    assert_eq!((rig.rpc(LOADFILE, 8, &id)[0], rig.k.memory.user.free_bytes()), (-202, free));
}

#[test]
fn modules_can_be_placed_by_their_loader() {
    let mut rig = Rig::new();
    rig.k.memory.surplus = 0;
    let _folder = rig.host_folder(&[("toy", &TOY.build())]);
    probe(&mut rig, &[]);
    let (file, path, high) =
        (rig.bytes(&TOY.build()), rig.text("host:toy"), rig.data(&[1, 0, 0, 0]));
    let own = rig.call("AllocLoadMemory", &[2, 0x1000, 0x9_0000]) as u32;
    let ids = rig.calls([
        ("LoadModule", &[path]),
        ("LoadModuleAddress", &[path, 0x8_0000, 0]),
        ("LoadModuleBufferAddress", &[file, own, 0x100]),
        ("LoadModuleWithOption", &[path, high]),
    ]);
    let texts = ids.map(|id| rig.k.modules.loaded[&(id as u32)].text);
    assert_eq!(
        texts,
        [KERNEL_END + 0x30, 0x8_0030, 0x9_0130, crate::iop::layout::USER_END - 0x400 + 0x30]
    );
    let (list, count) = (rig.buffer(16), rig.buffer(4));
    assert_eq!(rig.call("GetModuleIdListByName", &[path + 5, list, 4, count]), 4);
    assert_eq!(rig.words(list), ids.map(|id| id as u32));
    assert_eq!((rig.call("GetModuleIdList", &[list, 2, count]), rig.words(list)), (2, [1, 2]));
    let start = ("StartModule", &[ids[0] as u32, path, 0, 0, 0][..]);
    assert_eq!(rig.calls([start, start, ("FreeLoadMemory", &[own])]), [ids[0], -206, 0]);
}

#[test]
fn a_guest_can_be_its_own_loader() {
    let mut rig = Rig::new();
    let seen = probe(&mut rig, &[]);
    let (file, info, name) = (rig.bytes(&TOY.build()), rig.buffer(36), rig.text("toy"));
    assert_eq!(rig.call("ProbeExecutableObject", &[file, info]), 4);
    rig.sys().put_field(info, 3, 0x8_0030);
    let search = ("SearchModuleByName", &[name][..]);
    let results = rig.calls([
        ("LoadExecutableObject", &[file, info]),
        ("LinkLibraryEntries", &[0x8_0030, 0x100]),
        ("RegisterModule", &[0x8_0000]),
        ("CpuInvokeInKmode", &[0x8_0030]),
        search,
        ("UnLinkLibraryEntries", &[0x8_0030, 0x100]),
        ("CpuInvokeInKmode", &[0x8_0030]),
        ("ReleaseModule", &[0x8_0000]),
        search,
    ]);
    assert_eq!((results[4] > 0, results[8], rig.runs(seen)), (true, -202, 1));
}

#[test]
fn libraries_can_be_hidden_and_clients_locked() {
    let mut rig = Rig::new();
    let tables = [(0x101, 1), (0x102, 2), (0x103, 3)].map(|(version, result)| {
        let function = rig.function(&[], result).address;
        rig.data(&[table_header(0x41c0_0000, "probe", version), vec![function, 0]].concat())
    });
    let client = rig.data(&import_table("probe", 0x101, 0));
    let (link, use_it) =
        (("LinkLibraryEntries", &[client, 40][..]), ("CpuInvokeInKmode", &[client + 20][..]));
    let results = rig.calls([
        ("RegisterNonAutoLinkEntries", &[tables[0]]),
        link,
        ("UnLockLibraryClient", &[tables[0]]),
        link,
        ("RegisterLibraryEntries", &[tables[1]]),
        use_it,
        ("LockLibraryClient", &[client]),
        ("RegisterLibraryEntries", &[tables[2]]),
        use_it,
    ]);
    assert_eq!(results, [0, -1, 0, 0, 0, 2, 0, 0, 2]);
}

#[test]
fn boot_modes_and_boot_handlers() {
    let mut rig = Rig::new();
    let (mode, handler) = (rig.data(&[0x0109_1234, 77]), rig.function(&[], 0));
    let query = ("QueryBootMode", &[9][..]);
    let [before, _, after, _] = rig.calls([
        query,
        ("RegisterBootMode", &[mode]),
        query,
        ("AddRebootNotifyHandler", &[handler.address, 2, 0]),
    ]);
    assert_eq!((before, rig.words(after as u32), rig.runs(handler)), (0, [0x0109_1234, 77], 1));
}

#[test]
fn a_missing_function_is_noted() {
    let mut rig = Rig::new();
    for (ordinal, note) in [(12, "IOP import thevent:12"), (90, "IOP import thevent:90")] {
        let irx = Irx { import: Some(("thevent", 0x101, ordinal)), ..TOY }.build();
        rig.k.start_module(&mut rig.iop, &mut rig.host, "toy.irx", &irx, &[]).unwrap();
        assert!(!rig.k.finished());
        rig.run(MILLISECOND);
        assert_eq!((rig.k.finished(), rig.k.unknowns.take_fresh()), (true, vec![note.to_owned()]));
    }
    let problem =
        rig.k.start_module(&mut rig.iop, &mut rig.host, "toy.irx", &TOY.build(), &[]).unwrap_err();
    assert_eq!(
        problem.to_string(),
        "toy.irx: it needs the library probe 1.1, which no loaded module provides"
    );
}

#[test]
fn only_a_function_that_no_console_has_returns_without_a_note() {
    let mut rig = Rig::new();
    for (library, ordinal, noted) in
        [("stdio", 19, false), ("sifman", 36, false), ("sifman", 35, true)]
    {
        let irx = Irx { import: Some((library, 0x101, ordinal)), ..TOY }.build();
        rig.k.start_module(&mut rig.iop, &mut rig.host, "toy.irx", &irx, &[]).unwrap();
        rig.run(MILLISECOND);
        assert_eq!((rig.k.finished(), rig.k.crash()), (true, None));
        assert_eq!(rig.k.unknowns.take_fresh().len(), usize::from(noted), "{library}:{ordinal}");
        assert_eq!(crate::iop::IopKernel::provides(library, ordinal as u16), !noted);
    }
}

/// A program with one segment: the words 11 and 22, and then a bss of 56 bytes.
fn ee_program(address: u32) -> Vec<u8> {
    let ident = [0x464c_457f, 0x0001_0101, 0, 0];
    let header = [0x0008_0002, 1, address + 8, 52, 0, 0, 0x0020_0034, 1, 0];
    let segment = [1, 84, address, address, 8, 64, 7, 16];
    bytes_of(&[&ident[..], &header, &segment, &[11, 22]].concat())
}

#[test]
fn a_loaded_program_leaves_its_bss_and_the_ees_kernel_alone() {
    let mut rig = Rig::connected();
    let _folder =
        rig.host_folder(&[("a.elf", &ee_program(0x8_0000)), ("low.elf", &ee_program(0x7_fff0))]);
    let load = |path| request(&[], &[(8, path), (260, "all")]);
    assert_eq!(rig.rpc(LOADFILE, 1, &load("host:low.elf")), [0, 0, 0, -201]);
    assert_eq!(rig.ee.word(0x7_fff0), 0xeeee_eeee);
    assert_eq!(rig.rpc(LOADFILE, 1, &load("host:a.elf"))[..2], [0x8_0008, 0]);
    assert_eq!((rig.ee.word(0x8_0000), rig.ee.words(0x8_0010)), (11, [0xeeee_eeee; 12]));
}

#[test]
fn the_ee_loads_programs_and_pokes_words() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("a.elf", &ee_program(0x9_0000))]);
    let load = |path| request(&[], &[(8, path), (260, "all")]);
    assert_eq!(rig.rpc(LOADFILE, 1, &load("host:a.elf"))[0], 0x9_0008);
    assert_eq!(rig.ee.words(0x9_0000), [11, 22]);
    assert_eq!(rig.rpc(LOADFILE, 1, &load("host:b.elf")), [0, 0, 0, -203]);
    assert_eq!(
        rig.k.read_file(&rig.iop, &mut rig.host, "host0:A.ELF").map(|file| file.len()),
        Some(92)
    );
    rig.rpc(LOADFILE, 2, &bytes_of(&[0x8_0000, 2, 0x1234_5678]));
    assert_eq!(rig.rpc(LOADFILE, 3, &bytes_of(&[0x8_0002, 1]))[0], 0x1234);
}

/// The header of a module, found from the EE as ps2sdk finds it.
fn module_from_ee(rig: &mut Rig, name: &str) -> [u32; 12] {
    let mut header = rig.peek::<12>(0x800);
    while !bytes_of(&rig.peek::<8>(header[1])).starts_with(name.as_bytes()) {
        header = rig.peek(header[0]);
    }
    header
}

/// The functions of `modload`, found from the EE as ps2sdk finds them.
fn modload_from_ee(rig: &mut Rig) -> Vec<u32> {
    let [loadcore] = rig.peek(0x800);
    let [.., text, size] = rig.peek::<8>(loadcore);
    let end = rig.peek::<128>(text + size - 512);
    let table = end.iter().position(|&word| word == 0x830).unwrap();
    assert_eq!(bytes_of(&end[table + 3..table + 5]), b"loadcore");
    let [lui, addiu] = rig.peek(end[table + 5 + 3]);
    assert_eq!([lui >> 16, addiu >> 16], [0x3c02, 0x2442]);
    let [mut library, oldest] = rig.peek((lui << 16).wrapping_add(addiu as i16 as u32));
    assert_eq!(oldest, 0x830);
    loop {
        let table = rig.peek::<64>(library);
        if bytes_of(&table[3..5]) == b"modload\0" {
            return table[5..].iter().copied().take_while(|&function| function != 0).collect();
        }
        library = table[0];
    }
}

#[test]
fn ps2sdks_patches_find_what_they_look_for() {
    let mut rig = Rig::connected();
    let modload = modload_from_ee(&mut rig);
    rig.ee.send(modload[15], &bytes_of(&[JR_RA, 0x1021]), false);
    assert_eq!(load(&mut rig, "mc0:/a", "")[0], -203);

    let text = module_from_ee(&mut rig, "LoadModuleByEE")[6];
    let code = rig.peek::<10>(text + 0x4c4);
    assert_eq!(code[..4], [0x27bd_ffe8, 0x2c82_0006, 0x1440_0003, 0xafbf_0010]);
    let jump_table = (code[7] << 16).wrapping_add(code[9] as i16 as u32);
    let answer = rig.data(&[66]);
    let added = rig.function(&[], answer);
    rig.sys().put_word(jump_table + 0x18, added.address);
    assert_eq!(rig.rpc(LOADFILE, 6, &[0; 8])[0], 66);

    let fileio = module_from_ee(&mut rig, "FILEIO_service");
    assert!(fileio[2] as u16 == 0x101 && fileio[7] > 0xbb8);
}
