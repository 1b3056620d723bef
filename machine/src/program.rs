//! What a machine is started with: a disc, an ELF, an IOP module or a GS dump.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use twinstep_ee::Core;
use twinstep_formats::gs_dump::GsDump;
use twinstep_formats::{Disc, Elf, Irx, Kind, VideoMode, identify, identify_bytes};
use twinstep_iop::Region;

use crate::{Error, Result};

/// An IOP module has to fit the IOP's RAM, but its file may also hold symbols.
const MOST_MODULE_BYTES: u64 = 64 << 20;

/// A program, read and checked. Cloning shares the files.
#[derive(Clone)]
pub struct Program {
    /// The file's name, for messages.
    pub name: String,
    pub disc: Option<Arc<Disc>>,
    /// The EE's program: the file itself, or the one that the disc boots.
    pub elf: Option<Arc<Elf>>,
    /// The IOP module, when the file is one.
    pub module: Option<Arc<Vec<u8>>>,
    /// The GS dump, when the file is one. No code runs then.
    pub gs_dump: Option<Arc<GsDump>>,
    /// Where `host:` leads unless the options say otherwise: an ELF's or a module's own folder.
    pub folder: Option<PathBuf>,
    /// The program's path as the guest sees it, which is also its first argument.
    pub boot_path: String,
}

impl Program {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        if GsDump::is_file(path) {
            return Self::from_gs_dump(&name, GsDump::open(path)?);
        }
        let mut program = match identify(path)? {
            Kind::Disc => return Self::from_disc(&name, Disc::open(path)?),
            Kind::Elf => Self::from_elf(Elf::open(path)?),
            Kind::Irx => {
                Self::from_module(&name, twinstep_formats::read_limited(path, MOST_MODULE_BYTES)?)?
            }
        };
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        program.folder = Some(folder.unwrap_or(Path::new(".")).to_owned());
        Ok(program)
    }

    pub fn from_static(name: &str, bytes: &'static [u8]) -> Result<Self> {
        match identify_bytes(name, bytes)? {
            Kind::Disc => Self::from_disc(name, Disc::from_static(name, bytes)?),
            Kind::Elf => Ok(Self::from_elf(Elf::parse(name, bytes.to_vec())?)),
            Kind::Irx => Self::from_module(name, bytes.to_vec()),
        }
    }

    pub fn from_disc(name: &str, disc: Disc) -> Result<Self> {
        let boot_path = disc.boot_config()?.boot_path;
        let elf = Elf::parse(&format!("{name}: {boot_path}"), disc.read_file(&boot_path)?)?;
        Ok(Self { name: name.into(), disc: Some(Arc::new(disc)), boot_path, ..Self::from_elf(elf) })
    }

    pub fn from_elf(elf: Elf) -> Self {
        let loose = Self::loose(&elf.name);
        Self { elf: Some(Arc::new(elf)), ..loose }
    }

    fn from_module(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Irx::parse(name, &bytes)?;
        Ok(Self { module: Some(Arc::new(bytes)), ..Self::loose(name) })
    }

    pub fn from_gs_dump(name: &str, dump: GsDump) -> Result<Self> {
        twinstep_gs::dump::check_frozen(&dump.state)
            .map_err(|cause| Error::Program { file: name.into(), cause })?;
        Ok(Self { gs_dump: Some(Arc::new(dump)), ..Self::loose(name) })
    }

    fn loose(name: &str) -> Self {
        let file = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
        let boot_path = format!("host:{file}");
        Self {
            name: name.into(),
            disc: None,
            elf: None,
            module: None,
            gs_dump: None,
            folder: None,
            boot_path,
        }
    }

    /// The region of the console that plays it: the disc's, or America if there is none.
    pub(crate) fn region(&self) -> Region {
        let config = self.disc.as_ref().and_then(|disc| disc.boot_config().ok());
        config.map_or_else(Region::default, |config| {
            Region::of_disc(config.serial.as_deref(), config.video == Some(VideoMode::Pal))
        })
    }

    /// Tells one program from another, whatever its file's name or image format.
    pub fn fingerprint(&self) -> u64 {
        if let Some(dump) = &self.gs_dump {
            return dump.fingerprint;
        }
        let module = self.module.as_deref().map(Vec::as_slice);
        xxhash_rust::xxh3::xxh3_64(
            self.elf.as_deref().map(Elf::bytes).or(module).unwrap_or_default(),
        )
    }
}

/// If `fingerprint` is that of a release's demo disc, which image that is and where to find it.
pub fn released_demo(fingerprint: u64) -> Option<String> {
    const DEMOS: [(u64, &str); 1] = [(0x2e0912a32f6dd0d8, "0.1.0")];
    let (_, release) = DEMOS.iter().find(|demo| demo.0 == fingerprint)?;
    Some(format!(
        "the demo of Twinstep {release}, so it needs that release's disc: \
         machine/tests/released/{release}/demo.cso in Twinstep's source"
    ))
}

/// Copies an ELF's segments into memory. The rest of each stays as it is, as on a console, where a
/// program clears its own `.bss`.
pub(crate) fn load(elf: &Elf, core: &mut Core) -> Result<()> {
    for segment in elf.segments().filter(|segment| !segment.data.is_empty()) {
        // Kernel RAM is not mapped for programs, but a loader reaches it.
        let address =
            if segment.vaddr < 32 << 20 { segment.vaddr | 1 << 31 } else { segment.vaddr };
        core.write_bytes(address, segment.data).map_err(|_| Error::Program {
            file: elf.name.clone(),
            cause: format!(
                "a segment of {} bytes at {:#010x} does not fit the console's memory",
                segment.data.len(),
                segment.vaddr
            ),
        })?;
    }
    Ok(())
}
