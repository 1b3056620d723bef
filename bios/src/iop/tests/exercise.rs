//! Hostile guests and cards made from any bytes. The property tests and the fuzzers share them.

use arbitrary::{Result, Unstructured};
use twinstep_cards::{Pages, Spare, from_image, to_image};

use super::ee::Client;
use super::rig::{JR_RA, Rig};
use crate::iop::builtin;
use crate::iop::memory::bytes_of;

/// A word, or one of the ids and addresses that the rig has made.
fn word(input: &mut Unstructured, made: &[u32]) -> Result<u32> {
    let edges = [0x7fff_ffff, 0x8000_0000, !0, !3, 0x1f_ffff, 0x1f_fffc, 0x20_0000];
    match input.int_in_range(0..=17)? {
        0..4 => input.int_in_range(0..=3),
        4..6 => input.int_in_range(0..=69),
        6 => input.int_in_range(0..=0x3_ffff),
        7 => input.arbitrary(),
        8 => input.choose(&edges).copied(),
        _ => input.choose(made).copied(),
    }
}

fn furnish(rig: &mut Rig) -> Vec<u32> {
    let function = rig.function(&[], 1).address;
    let structs = [&[0, 0, function, 0x400, 60][..], &[0, 0, 1, 2], &[1, 0, 64, 4]];
    let mut made =
        vec![function, rig.buffer(0x400), rig.bytes(&super::irx::Irx::default().build())];
    made.extend(structs.map(|fields| rig.data(fields)));
    made.extend(
        ["host:a", "host:", "rom0:SYSMEM", "cdrom0:\\A;1", "tty:", "%s%*d"]
            .map(|text| rig.text(text)),
    );
    made.push(rig.create("CreateThread", structs[0]));
    made.extend(
        ["CreateSema", "CreateEventFlag", "CreateMbx"].map(|name| rig.create(name, structs[1])),
    );
    made.extend(["CreateFpl", "CreateVpl"].map(|name| rig.create(name, structs[2])));
    made.extend(
        rig.calls([("CreateHeap", &[0x400, 1]), ("AllocHardTimer", &[1, 32, 1])])
            .map(|id| id as u32),
    );
    made
}

/// A rig with every built-in module started, after a reboot if `retail`.
fn start(retail: bool) -> (Rig, Vec<u32>, tempfile::TempDir) {
    let mut rig = Rig::connected();
    let folder = rig.host_folder(&[("a", b"contents")]);
    if retail {
        rig.reboot("rom0:UDNL host:IOPRP243.IMG");
    }
    for (_, module) in builtin::modules().skip(builtin::resident().count()) {
        let path = rig.text(&format!("rom0:{}", module.file));
        rig.call("LoadStartModule", &[path, 0, 0, 0]);
    }
    let made = furnish(&mut rig);
    (rig, made, folder)
}

fn settle(rig: &mut Rig) {
    for _ in 0..6 {
        rig.slice();
    }
    rig.k.describe_threads(&rig.iop);
    // A stopped IOP would leave the rest of the case untried.
    rig.k.crash = None;
}

/// Any arguments to any export, any request to any server, and any SIF command.
pub fn iop_calls(input: &mut Unstructured) -> Result<()> {
    let (mut rig, made, _folder) = start(input.arbitrary()?);
    let exports: Vec<_> = builtin::libraries()
        .flat_map(|library| library.exports.iter().map(|export| (library.name, export.ordinal)))
        .filter_map(|(library, ordinal)| rig.sys().export_address(library, ordinal))
        .collect();
    let ids = builtin::modules().flat_map(|(_, module)| module.servers).map(|server| server.id);
    let clients: Vec<Client> = ids.map(|id| rig.bind(id)).collect();
    // One wild call can put the SIF out of use, so most cases keep to one kind.
    let kinds = *input.choose(&[&[0][..], &[0], &[1], &[2], &[0, 1, 1, 2]])?;
    for _ in 0..100 {
        let words = (0..9).map(|_| word(input, &made)).collect::<Result<Vec<_>>>()?;
        match input.choose(kinds)? {
            0 => {
                let function = rig.function_calling(&[(*input.choose(&exports)?, &words)], 0);
                rig.spawn(function, 2);
            }
            1 => rig.send_call(*input.choose(&clients)?, words[0], &bytes_of(&words[1..]), true),
            _ => {
                let command = 0x8000_0000 + input.int_in_range(0..=13)?;
                rig.ee.command(command, words[0], &[&words[..], &words].concat());
            }
        }
        settle(&mut rig);
        if input.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Any instructions, among loads and stores at the devices' registers.
pub fn iop_code(input: &mut Unstructured) -> Result<()> {
    const DEVICES: [u32; 15] = [
        0x1d00_0000,
        0x1f40_2000,
        0x1f80_1000,
        0x1f80_1100,
        0x1f80_1480,
        0x1f80_1500,
        0x1f80_8200,
        0x1f80_1600,
        0x1f90_0000,
        0x1f90_0180,
        0x1f90_0280,
        0x1f90_0400,
        0x1f90_0580,
        0x1f90_0680,
        0x1f90_0760,
    ];
    /// LBU, LHU and LW, then SB, SH and SW.
    const ACCESSES: [u32; 9] = [0x24, 0x25, 0x23, 0x28, 0x28, 0x29, 0x29, 0x2b, 0x2b];
    let set = |to: u32, value: u32| {
        [0x3c00_0000 | to << 16 | value >> 16, 0x3400_0000 | to << 21 | to << 16 | value & 0xffff]
    };
    let mut rig = Rig::connected();
    let made = [rig.buffer(0x400), 0x0100_0201, 0x0100_0200, 0x8888_8888, 0x1_0010];
    // A fault stops the IOP, so each piece is a thread of its own.
    for _ in 0..60 {
        let mut code = Vec::new();
        for _ in 0..input.int_in_range(1..=6)? {
            if input.ratio(1, 3)? {
                code.push(input.arbitrary()?);
            } else {
                let access = *input.choose(&ACCESSES)?;
                let offset = u32::from(input.arbitrary::<u8>()?) & !(access & 3);
                code.extend(set(8, input.choose(&DEVICES)? + offset));
                code.extend(set(9, word(input, &made)?));
                code.push(access << 26 | 8 << 21 | 9 << 16);
            }
        }
        let code = rig.data(&[&code[..], &[JR_RA, 0]].concat());
        let function = rig.function_calling(&[(code, &made[..4])], 0);
        rig.spawn(function, 2);
        settle(&mut rig);
        if input.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Damage to a card's superblock, tables and directories, and sometimes a trip through its file.
pub fn card(input: &mut Unstructured) -> Result<()> {
    let kept =
        input.ratio(1, 8)?.then(|| input.choose(&[512, 528, 528, 527]).copied()).transpose()?;
    let mut edits = Vec::new();
    while !input.is_empty() {
        let page = *input.choose(&[0, 16, 18, 82, 83, 84, 85, 86, 87, 88])?;
        let value = match input.int_in_range(0..=2)? {
            0 => input.int_in_range(0..=15)?,
            1 => input.int_in_range(0x8000_0000..=0x8000_000f)?,
            _ => input.arbitrary::<u32>()?,
        };
        edits.push((page, input.int_in_range(0..=23)? * 4, value));
    }
    super::cards::use_damaged(|card| {
        for (page, at, value) in edits {
            let mut bytes: [u8; 512] = card.page(page).try_into().unwrap();
            bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
            card.write_page(page, &bytes);
        }
        let Some(kept) = kept else { return };
        let file = to_image(card.flash(), Spare::Kept)
            .chunks(528)
            .map(|page| &page[..kept])
            .collect::<Vec<_>>()
            .concat();
        if let Ok((read, spare)) = from_image(&file) {
            assert!(to_image(&read, spare) == file);
        }
    });
    Ok(())
}
