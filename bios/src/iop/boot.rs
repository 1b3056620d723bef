//! Power-on, and the reboots that programs ask for.
//!
//! A reboot command is `rom0:UDNL` and the paths of images. The console restarts from ROM, reads
//! the images, and restarts again with their newer kernel modules. Here the built-in modules stand
//! in for those, and the image's SDK release chooses how they behave. With [`IopModules::Disc`], the
//! image's own [`REPLACEABLE`] modules run instead.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use twinstep_formats::{Irx, Romdir};
use twinstep_iop::host_call;

use super::builtin::{self, Module};
use super::loader::image::Destination;
use super::sys::{Flow, OK, Outcome, Sys, checked};
use super::threads::clock::microseconds;
use super::{
    IopKernel, buses, cdvd, exceptions, heaplib, interrupts, io, layout, libc, loader, secrman,
    services, sif, sysmem, threads, timrman, vblank,
};

/// Whose FILEIO, LOADFILE, CDVDMAN and CDVDFSV run after a reboot with an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IopModules {
    /// Twinstep's own, which behave as the image's release does.
    #[default]
    Builtin,
    /// Those that the image has, as IOP code over the built-in kernel and the drive's registers.
    Disc,
}

/// In the order that they start.
pub const MODULES: &[&Module] = &[
    &sysmem::MODULE,
    &loader::loadcore::MODULE,
    &exceptions::MODULE,
    &interrupts::MODULE,
    &buses::SSBUSC,
    &buses::DMACMAN,
    &timrman::MODULE,
    &libc::sysclib::MODULE,
    &heaplib::MODULE,
    &threads::MODULE,
    &vblank::MODULE,
    &io::ioman::MODULE,
    &loader::modload::MODULE,
    &io::romdrv::MODULE,
    &libc::stdio::MODULE,
    &sif::dma::MODULE,
    &sif::command::MODULE,
    &services::loadfile::MODULE,
    &services::fileio::MODULE,
    &secrman::MODULE,
    &io::hostfs::MODULE,
    &UDNL,
];

/// Starting it again, with the paths of images, reboots with them.
pub static UDNL: Module = Module { file: "UDNL", name: "UDNL", ..Module::EMPTY };

/// Kernel modules of an image that have no built-in module of the same name, and need none.
const ABSORBED: &[&str] =
    &["EECONF", "EESYNC", "IGREETING", "INTRMANP", "REBOOT", "SIFINIT", "TIMEMANP"];

/// The kernel modules that can run as IOP code, in the order that a console starts them.
pub const REPLACEABLE: [&str; 4] = ["LOADFILE", "CDVDMAN", "CDVDFSV", "FILEIO"];

/// Images in the console's ROM. They only choose among its modules, so they change nothing here.
pub const ROM_IMAGES: [&str; 2] = ["EELOADCNF", "OSDCNF"];

/// SMFLAG: the SIF is up, commands can be sent, and the boot has ended.
const READY: u32 = 0x7_0000;

/// Assumed. It has to outlast the EE's clearing of SMFLAG, which follows the command.
const BOOT_TIME: u64 = microseconds(20_000);

/// From one image.
const MOST_MODULES: usize = 32;

const PRIORITY: u32 = 8;
const STACK_BYTES: u32 = 0x1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Update {
    /// Last first.
    paths: Vec<String>,
    release: Option<u32>,
    /// The modules of the images that are to run, last first.
    extras: Vec<(String, ByteBuf)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    ReadNext(Update),
    Read(Update),
    StartExtras(Update),
    Announce,
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::ReadNext(update) => read_next(sys, update),
            Self::Read(mut update) => {
                let path = update.paths.pop().unwrap_or_default();
                let image = std::mem::take(&mut sys.thread()?.file);
                if let Err(code) = checked(result) {
                    tracing::warn!("the reboot image {path} cannot be read: {code}");
                }
                let named = || release_named(&path).or_else(|| release_in_comment(&image));
                update.release = release_in(&image).or_else(named).or(update.release);
                if let Ok(romdir) = Romdir::parse(&path, &image) {
                    update.add_modules(&romdir, sys.host.iop_modules);
                }
                read_next(sys, update)
            }
            Self::StartExtras(mut update) => {
                let Some((name, irx)) = update.extras.pop() else {
                    return sys.then(Self::Announce).delay(BOOT_TIME);
                };
                sys.then(Self::StartExtras(update));
                let replaced = builtin::by_file(&name).filter(|_| REPLACEABLE.contains(&&*name));
                let place =
                    if replaced.is_some() { Destination::Kernel } else { Destination::ANYWHERE };
                let id = match (loader::modload::load(sys, &name, &irx, place), replaced) {
                    (Err(_), Some((number, module))) => {
                        sys.note(format!("running the disc's {name}; the built-in one stands in"));
                        sys.k.modules.add_builtin(number, module)
                    }
                    (loaded, _) => loaded?,
                };
                loader::modload::start(sys, id, name.as_bytes(), &[], 0)
            }
            Self::Announce => {
                announce(sys);
                OK
            }
        }
    }
}

pub fn power_on(sys: &mut Sys) {
    restart(sys, None, &[]);
    sys.schedule(true);
    announce(sys);
}

fn announce(sys: &mut Sys) {
    sys.k.memory.count_surplus(sys.k.release);
    sys.iop.sif.smflag |= READY;
}

/// The EE has sent the reset command.
pub fn reboot(sys: &mut Sys, command: &str) -> Outcome {
    tracing::debug!("IOP reboot: {command}");
    sys.k.history.record(format!("reboot \"{}\"", command.escape_debug()));
    let update = Update::of(command.split_whitespace().skip(1));
    restart_at(sys, None, &[], Step::ReadNext(update))
}

/// `UDNL` has been started with these arguments. Guest drivers can serve the images.
pub fn update(sys: &mut Sys, args: &[u8]) -> Outcome {
    read_next(sys, Update::of(String::from_utf8_lossy(args).split(['\0', ' '])))
}

impl Update {
    fn of<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let in_rom =
            |path: &str| path.strip_prefix("rom0:").is_some_and(|name| ROM_IMAGES.contains(&name));
        let images = words.filter(|word| word.contains(':') && !in_rom(word));
        let mut paths: Vec<_> = images.map(Into::into).collect();
        paths.reverse();
        Self { paths, ..Self::default() }
    }

    /// Takes the modules that an image's own boot list names and that nothing built in stands for,
    /// and any replacements. With no such list, those start first and in the console's order.
    fn add_modules(&mut self, romdir: &Romdir, choice: IopModules) {
        let replacements = if choice == IopModules::Disc { &REPLACEABLE[..] } else { &[] };
        let list = romdir.find("IOPBTCONF").map(|file| String::from_utf8_lossy(file.data));
        let is_ours =
            |name: &str| ABSORBED.contains(&name) || builtin::resident().any(|m| m.1.file == name);
        let listed = list.iter().flat_map(|list| list.lines()).map(str::trim);
        let names = listed.filter(|name| replacements.contains(name) || !is_ours(name));
        let files = names.chain(replacements.iter().copied()).filter_map(|name| romdir.find(name));
        let version = |irx: &[u8]| Irx::parse("", irx).ok().map(|irx| irx.version);
        for file in files.take(MOST_MODULES) {
            // Of two modules with one name, the newer runs.
            match self.extras.iter_mut().find(|(name, _)| *name == file.name) {
                Some((_, old)) if version(old) >= version(file.data) => {}
                Some((_, old)) => *old = file.data.to_vec().into(),
                None => self.extras.insert(0, (file.name.clone(), file.data.to_vec().into())),
            }
        }
        if list.is_none() {
            let order = |name: &str| REPLACEABLE.iter().rev().position(|&own| own == name);
            self.extras.sort_by_key(|(name, _)| order(name));
        }
    }

    /// The built-in modules that the images' own take the place of.
    fn replaced(&self) -> Vec<&'static str> {
        let is_brought = |own: &&str| self.extras.iter().any(|(name, _)| name == own);
        REPLACEABLE.into_iter().filter(is_brought).collect()
    }
}

fn read_next(sys: &mut Sys, update: Update) -> Outcome {
    if let Some(path) = update.paths.last().cloned() {
        let path = sys.then(Step::Read(update)).push_bytes(format!("{path}\0").as_bytes());
        return sys.read_whole_file(path);
    }
    // A disc's own driver finds the disc by the registers.
    cdvd::drive(sys);
    restart_at(sys, update.release, &update.replaced(), Step::StartExtras(update))
}

#[expect(clippy::unnecessary_wraps, reason = "it ends a kernel function")]
fn restart_at(sys: &mut Sys, release: Option<u32>, without: &[&str], step: Step) -> Outcome {
    restart(sys, release, without);
    sys.spawn("boot", PRIORITY, STACK_BYTES, step);
    sys.schedule(true);
    Ok(Flow::Left)
}

fn restart(sys: &mut Sys, release: Option<u32>, without: &[&str]) {
    let IopKernel { history, unknowns, .. } = std::mem::take(sys.k);
    *sys.k = IopKernel { release, history, unknowns, ..IopKernel::default() };
    sys.iop.reboot();
    sys.iop.sif.flush();
    sys.bytes_mut(0, layout::RAM_SIZE).fill(0);
    for address in layout::TRAMPOLINES {
        sys.put_word(address, host_call(address));
    }
    for (number, module) in builtin::resident().filter(|(_, own)| !without.contains(&own.file)) {
        let id = sys.k.modules.add_builtin(number, module);
        loader::install::install(sys, id);
    }
}

/// Each module of an image carries a mark like `PsIIfileio  2430`. The file server's decides.
fn release_in(image: &[u8]) -> Option<u32> {
    let marked = |name: &[u8]| {
        let mut marks = image.windows(16).filter(|mark| mark.starts_with(name));
        marks.find_map(|mark| str::from_utf8(&mark[12..]).ok()?.parse().ok().filter(|&n| n >= 1000))
    };
    marked(b"PsIIfileio").or_else(|| marked(b"PsII"))
}

/// `IOPRP243.IMG` is release 2430, and `DNAS30.IMG` 3000.
fn release_named(path: &str) -> Option<u32> {
    let path = path.to_ascii_uppercase();
    let (_, rest) = path.rsplit_once("IOPRP").or_else(|| path.rsplit_once("DNAS"))?;
    let digits: String = rest.chars().take_while(char::is_ascii_digit).take(4).collect();
    format!("{digits:0<4}").parse().ok().filter(|&release| release >= 1000)
}

/// The tool that packs an image writes the image's first name into its directory.
fn release_in_comment(image: &[u8]) -> Option<u32> {
    let rest = &image[memchr::memmem::find(image, b"ioprp")?..];
    release_named(&String::from_utf8_lossy(&rest[..rest.len().min(9)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_an_images_release() {
        assert_eq!(release_in(b"..PsIIsysmem  2400..PsIIfileio  2430.."), Some(2430));
        assert_eq!(release_in(b"..PsIIloadcore2500"), Some(2500));
        assert_eq!(release_in(b"PsIIfileio  none"), None);
        assert_eq!(release_named("cdrom0:\\IOPRP243.IMG;1"), Some(2430));
        assert_eq!(release_named("cdrom0:\\MODULES\\ioprp15.img;1"), Some(1500));
        assert_eq!(release_named("cdrom0:\\IOPRP.IMG;1"), None);
        assert_eq!(release_in_comment(b"20030101-000000,conffile,ioprp271.img,x"), Some(2710));
    }
}
