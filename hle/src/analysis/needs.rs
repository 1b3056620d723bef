//! What a program's code asks of the console, read from the code without running it.

use std::collections::{BTreeMap, BTreeSet};

use twinstep_bios::iop::{IopKernel, IopModules, Want};

use super::inventory::Inventory;

const SYSCALL: u32 = 0x0000_000c;
const JR_RA: u32 = 0x03e0_0008;

/// `addiu v1, zero, n`, and its `ori` and `daddiu` forms.
const LOADS_OF_V1: [u32; 3] = [0x2403, 0x3403, 0x6403];

/// How far before its `syscall` a call's number is looked for.
const LOOK_BACK: usize = 4;

#[derive(Default)]
pub struct Needs {
    pub system_calls: usize,
    pub imports: usize,
    pub rom_files: usize,
    /// One line for each thing that Twinstep lacks.
    pub lacking: Vec<String>,
    /// What the program names, and may or may not go on without, with one place where it does.
    pub wants: BTreeMap<Want, String>,
}

/// The system calls in `pieces` of code, with the address of one use of each.
///
/// Libraries link a wrapper for every call there is, so a wrapper counts only if something jumps to it.
fn system_calls(pieces: &[(u32, &[u8])]) -> BTreeMap<u32, u32> {
    let (mut sites, mut targets) = (Vec::new(), BTreeSet::new());
    for &(base, bytes) in pieces {
        let words: Vec<u32> =
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        for (index, &word) in words.iter().enumerate() {
            if matches!(word >> 26, 2 | 3) {
                targets.insert(word << 6 >> 4);
            }
            let loads_number = |&at: &usize| LOADS_OF_V1.contains(&(words[at] >> 16));
            if word == SYSCALL
                && let Some(at) = (index.saturating_sub(LOOK_BACK)..index).rfind(loads_number)
            {
                let wrapper = at + 1 == index && words.get(index + 1) == Some(&JR_RA);
                let number = u32::from((words[at] as i16).unsigned_abs());
                sites.push((number, base.wrapping_add(at as u32 * 4), wrapper));
            }
        }
    }
    let used = sites
        .into_iter()
        .filter(|(_, at, wrapper)| !wrapper || targets.contains(&(at & 0x0fff_ffff)));
    used.map(|(number, address, _)| (number, address)).collect()
}

/// The names after `rom0:` in a program's strings.
fn rom_files(bytes: &[u8]) -> impl Iterator<Item = String> {
    const DEVICE: &[u8] = b"rom0:";
    let starts = bytes.windows(DEVICE.len()).enumerate().filter(|&(at, window)| {
        window == DEVICE && !bytes[..at].last().is_some_and(u8::is_ascii_alphabetic)
    });
    let name = |(at, _): (usize, _)| -> String {
        let rest = bytes[at + DEVICE.len()..].iter().take(10);
        rest.take_while(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect()
    };
    starts.map(name).filter(|name| !name.is_empty())
}

/// What the paths among a program's strings would need. A device's bare name does not count:
/// libraries hold those of all devices, to compare paths with.
fn wants_of_paths(bytes: &[u8]) -> impl Iterator<Item = Want> {
    let names_more = |text: &&[u8]| {
        let colon = text.iter().position(|&byte| byte == b':');
        colon.is_some_and(|colon| text.get(colon + 1).is_some_and(u8::is_ascii_graphic))
    };
    bytes.split(|&byte| byte == 0).filter(names_more).filter_map(Want::of_path)
}

impl Needs {
    pub fn find(inventory: &Inventory, modules: IopModules) -> Self {
        let mut needs = Self::default();
        for (index, (path, elf)) in inventory.programs.iter().enumerate() {
            let mut pieces: Vec<_> =
                elf.segments().map(|segment| (segment.vaddr, segment.data)).collect();
            if index == 0 {
                pieces.extend(
                    inventory
                        .overlays
                        .iter()
                        .map(|(_, overlay, bytes)| (overlay.base, bytes.as_slice())),
                );
            }
            needs.check_program(path, &pieces);
        }
        needs.check_modules(inventory, modules);
        if inventory.has_disc {
            needs.wants.remove(&Want::Disc);
        }
        needs
    }

    fn check_program(&mut self, path: &str, pieces: &[(u32, &[u8])]) {
        for (number, address) in system_calls(pieces) {
            self.system_calls += 1;
            if !twinstep_bios::ee::provides(number) {
                let name = twinstep_bios::ee::call_name(number)
                    .unwrap_or("unless the program installs it");
                self.lacking.push(format!(
                    "EE system call {number:#04x} ({name}): {path} at {address:#010x}"
                ));
            }
        }
        for name in pieces.iter().flat_map(|(_, bytes)| rom_files(bytes)).collect::<BTreeSet<_>>() {
            self.rom_files += 1;
            if !IopKernel::has_rom_file(&name) {
                self.lacking.push(format!("rom0:{name} of Sony's ROM: named in {path}"));
            }
        }
        for want in pieces.iter().flat_map(|(_, bytes)| wants_of_paths(bytes)) {
            if !matches!(&want, Want::SonysRom(file) if file.starts_with("rom0:")) {
                self.wants.entry(want).or_insert_with(|| path.to_owned());
            }
        }
    }

    fn check_modules(&mut self, inventory: &Inventory, choice: IopModules) {
        let images = inventory.reboot_images.iter().filter(|_| choice == IopModules::Disc);
        let modules: Vec<_> =
            inventory.modules.iter().chain(images.flat_map(|image| &image.replacements)).collect();
        let exports = || modules.iter().flat_map(|(_, module)| &module.exports);
        for (path, module) in &modules {
            if let Some(want) = Want::of_module(module) {
                self.wants.entry(want).or_insert_with(|| path.clone());
            }
            for import in &module.imports {
                let library = &import.library;
                for ordinal in import.stubs.iter().map(|stub| stub.ordinal) {
                    self.imports += 1;
                    let brought = exports().any(|export| {
                        &export.library == library && export.functions.len() > ordinal.into()
                    });
                    if !brought && !IopKernel::provides(library, ordinal) {
                        self.lacking.push(format!("IOP import {library} {ordinal}: {path}"));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_counts_only_when_it_is_called() {
        let words = [
            [0x2403_007d, SYSCALL, JR_RA, 0],
            [0x2403_ffcc, SYSCALL, JR_RA, 0],
            [0x0c04_0004, 0x2403_0064, 0, SYSCALL],
        ];
        let bytes: Vec<u8> =
            words.as_flattened().iter().flat_map(|word: &u32| word.to_le_bytes()).collect();
        let found = system_calls(&[(0x10_0000, &bytes)]);
        assert_eq!(found, BTreeMap::from([(0x34, 0x10_0010), (0x64, 0x10_0024)]));

        let mut needs = Needs::default();
        needs.check_program("a.elf", &[(0x10_0000, &bytes), (0, &0x0c04_0000u32.to_le_bytes())]);
        assert_eq!(needs.lacking, ["EE system call 0x7d (PSMode): a.elf at 0x00100000"]);
    }

    #[test]
    fn paths_are_wants_and_bare_devices_are_not() {
        let strings = b"mass:\0hdd0:__common\0host:a\0cdrom0:\\A;1\0mass: %d\0biomass:/a\0";
        assert_eq!(wants_of_paths(strings).collect::<Vec<_>>(), [Want::HardDisk, Want::Disc]);
    }

    #[test]
    fn rom_files_are_told_from_disc_paths() {
        let names: Vec<_> = rom_files(b"cdrom0:DATA\0rom0:UDNL rom0:EELOADCNF\0rom0:%s").collect();
        assert_eq!(names, ["UDNL", "EELOADCNF"]);
    }
}
