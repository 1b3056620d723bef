//! `port.json`: what was ported, as it was written, and how it has fared since.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use twinstep_support::files::write_atomically;
use twinstep_twins::{Error, Result};

pub const FILE: &str = "port.json";
const FORMAT: &str = "twinstep-port";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format: String,
    version: u32,
    /// Of the program, in hex.
    pub crc: String,
    /// How many functions the program has.
    pub functions: usize,
    /// By symbol.
    pub twins: BTreeMap<String, Twin>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Twin {
    /// Hashes of its source, in hex: as it was ported, and as it last passed `diff`.
    pub written: String,
    pub verified: Option<String>,
    /// Its original's share of the EE's cycles, in the run that it was ported with.
    pub share: f64,
}

impl Record {
    pub fn new(crc: u32) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            crc: format!("{crc:08X}"),
            functions: 0,
            twins: BTreeMap::new(),
        }
    }

    /// `None` if the folder has none.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        let Some(text) = path.exists().then(|| std::fs::read_to_string(&path)) else {
            return Ok(None);
        };
        let text = text.map_err(|cause| Error::about(path.display(), cause))?;
        let record: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| Error::about(path.display(), cause))?;
        if record.format != FORMAT || record.version > VERSION {
            return Err(Error::about(
                path.display(),
                "it is no port's record, or that of a later Twinstep",
            ));
        }
        Ok(Some(record))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let (path, text) =
            (folder.join(FILE), serde_json::to_string_pretty(self).map_err(Error::of)? + "\n");
        write_atomically(&path, text.as_bytes())
            .map_err(|cause| Error::about(path.display(), cause))
    }
}
