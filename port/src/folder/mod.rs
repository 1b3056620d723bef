//! A port's crate on disk. Adding to it never changes a twin that it has, or any other line of the user's.

mod addition;
mod record;
mod source;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serialize;
use twinstep_formats::plain_name;

use twinstep_twins::{Error, Result, new_crate, write_if_changed as write};

use self::addition::Addition;
use self::record::Record;
use self::source::{Declared, File, Kind};
use crate::{Function, Port};

const LIBRARY: &str = "//! Twins of a game's functions, begun by `twinstep port`. This code is derived from the game's.\n\nmod hooks;\n";
/// The module that lists the hooks. It alone is written anew each time.
const LIST: &str = "hooks";
/// Parts a module's new imports from its new items while they are formatted together.
const DIVIDER: &str = "mod divider {}\n";

/// The crate's settings for `rustfmt`.
const LAYOUT: [(&str, &str); 3] = [
    ("max_width", "120"),
    ("use_small_heuristics", "\"Max\""),
    ("fn_params_layout", "\"Compressed\""),
];

pub struct Folder {
    path: PathBuf,
    files: BTreeMap<String, File>,
    record: Record,
}

/// How far one twin has come.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    pub hook: String,
    /// It is no longer as it was ported.
    pub edited: bool,
    /// It has passed `diff` as it is now.
    pub verified: bool,
    /// Of the EE's cycles, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Progress {
    /// How many the program has.
    pub functions: usize,
    pub twins: Vec<Standing>,
}

impl Folder {
    /// The crate in a folder, if `twinstep port` has written it.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(record) = Record::read(path)? else { return Ok(None) };
        Ok(Some(Self { path: path.into(), files: source::read(path)?, record }))
    }

    /// The crate for the program with this CRC, which is made if the folder is new or empty.
    pub fn open_or_create(path: &Path, crc: u32) -> Result<Self> {
        let new = Record::new(crc);
        if !path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            new_crate(path, include_str!("manifest.toml"), LIBRARY)?;
            let lines = LAYOUT.map(|(key, value)| format!("{key} = {value}\n"));
            write(&path.join("rustfmt.toml"), &lines.concat())?;
            new.write(path)?;
        }
        let folder = Self::open(path)?.ok_or_else(|| {
            Error::about(path.display(), format!("the folder has other files, and no {}; name a new folder, or one that `port` has written", record::FILE))
        })?;
        if folder.record.crc != new.crc {
            let cause = format!(
                "it is a port of the program with CRC {}, and this one has {}",
                folder.record.crc, new.crc
            );
            return Err(Error::about(path.display(), cause));
        }
        Ok(folder)
    }

    fn twins(&self) -> impl Iterator<Item = (&str, &Declared)> {
        self.files.values().flat_map(|file| &file.declared).filter_map(|it| match &it.kind {
            Kind::Twin(symbol) => Some((&**symbol, it)),
            _ => None,
        })
    }

    /// Adds the twins of those functions that have none here, and returns those functions.
    pub fn add<'p>(
        &mut self,
        port: &'p Port,
        wanted: &[&'p Function],
    ) -> Result<Vec<&'p Function>> {
        let present: BTreeMap<_, _> =
            self.twins().map(|(symbol, it)| (plain_name(symbol), it)).collect();
        let missing: Vec<_> = wanted
            .iter()
            .copied()
            .filter(|it| it.twin.is_ok() && !present.contains_key(&it.hook))
            .collect();
        let addition = Addition::of(port, &self.files, &missing);
        let mut texts = Vec::new();
        for (module, items) in &addition.new {
            let file = self.files.get(module);
            let path = file
                .map_or_else(|| self.path.join(format!("src/{module}.rs")), |it| it.path.clone());
            if file.is_none() && path.symlink_metadata().is_ok() {
                return Err(Error::about(
                    path.display(),
                    "the port needs this name, and the crate does not use the file",
                ));
            }
            texts.push((path, extended(file, &addition.imports(module, file), items)));
        }
        let root = &self.files[""];
        let modules = addition.new.keys().filter(|&it| !self.files.contains_key(it));
        let own = texts
            .iter()
            .position(|(path, _)| *path == root.path)
            .map(|index| texts.remove(index).1);
        let root = File::parse("", root.path.clone(), own.as_ref().unwrap_or(&root.text))?;
        texts.push((root.path.clone(), with_modules(&root, modules)));
        texts.iter().try_for_each(|(path, text)| write(path, text))?;

        self.files = source::read(&self.path)?;
        self.write_list(port.crc)?;
        let hashes: BTreeMap<_, _> =
            self.twins().map(|(symbol, it)| (symbol.to_owned(), hex(it))).collect();
        for function in &missing {
            let written = hashes.get(&function.symbol).cloned().unwrap_or_default();
            self.record.twins.insert(
                function.symbol.clone(),
                record::Twin { written, ..record::Twin::default() },
            );
        }
        self.record.functions = port.functions.len();
        self.record.write(&self.path).map(|()| missing)
    }

    fn write_list(&self, crc: u32) -> Result<()> {
        let hooks = self
            .files
            .values()
            .flat_map(|file| &file.declared)
            .filter(|it| matches!(it.kind, Kind::Twin(_) | Kind::Mod));
        let paths: Vec<_> = hooks
            .map(|it| format!("        crate::{}::{},\n", it.module, it.name).replace("::::", "::"))
            .collect();
        let text = format!(
            "//! Every hook of the crate. `twinstep port` writes this file anew each time.\n\n\
             #[rustfmt::skip]\nfn pack() -> twinstep_pack::Pack {{\n    twinstep_pack::pack!(env!(\"CARGO_PKG_NAME\"), [\n{}    ])\n}}\n\n\
             twinstep_pack::export!(pack().only_for({crc:#010x}));\n",
            paths.concat()
        );
        write(&self.path.join(format!("src/{LIST}.rs")), &text)
    }

    /// Notes, for each hook, its original's share of a run's cycles.
    pub fn note_shares(&mut self, shares: &BTreeMap<String, f64>) -> Result<()> {
        for (symbol, twin) in &mut self.record.twins {
            twin.share = shares.get(&plain_name(symbol)).copied().unwrap_or(0.0);
        }
        self.record.write(&self.path)
    }

    /// Notes, for each hook, whether it has passed `diff` as it was when the folder was opened.
    pub fn note_verdicts(&mut self, verdicts: &BTreeMap<String, bool>) -> Result<()> {
        let judged = |(symbol, it): (&str, &Declared)| {
            Some((symbol.to_owned(), verdicts.get(&plain_name(symbol))?.then(|| hex(it))))
        };
        for (symbol, verified) in self.twins().filter_map(judged).collect::<Vec<_>>() {
            self.record.twins.entry(symbol).or_default().verified = verified;
        }
        self.record.write(&self.path)
    }

    pub fn progress(&self) -> Progress {
        let standing = |(symbol, declared): (&str, &Declared)| {
            let (known, now) =
                (self.record.twins.get(symbol).cloned().unwrap_or_default(), hex(declared));
            Standing {
                hook: plain_name(symbol),
                edited: known.written != now,
                verified: known.verified == Some(now),
                share: known.share,
            }
        };
        Progress { functions: self.record.functions, twins: self.twins().map(standing).collect() }
    }
}

fn hex(declared: &Declared) -> String {
    format!("{:016x}", declared.hash)
}

/// A file's text with new imports and items, and without the declarations that those replace.
fn extended(file: Option<&File>, imports: &str, items: &[(String, String)]) -> String {
    let mut items: Vec<_> = items.iter().collect();
    // Callees that stay guest code come first, and twins in the order of their originals.
    items.sort_by_key(
        |(name, code)| if code.contains("#[hook(") { (true, "") } else { (false, &**name) },
    );
    let is_one_line = |code: &str| code.lines().count() == 1;
    let spaced = items
        .iter()
        .map(|(_, code)| if is_one_line(code) { code.clone() } else { format!("\n{code}\n") });
    let text = formatted(&format!("{imports}\n{DIVIDER}\n{}", spaced.collect::<String>()));
    let (imports, new) = text
        .split_once(DIVIDER)
        .map_or(("", &*text), |(imports, new)| (imports.trim(), new.trim()));
    let Some(file) = file else { return format!("{imports}\n\n{new}\n").trim_start().into() };
    let replaced = file.declared.iter().filter(|it| {
        it.kind == Kind::GuestFunction && items.iter().any(|(name, _)| *name == it.name)
    });
    let imports = if imports.is_empty() { String::new() } else { format!("\n\n{imports}") };
    let mut edits: Vec<_> = replaced
        .map(|it| (file.text[..it.bytes.start].trim_end().len()..it.bytes.end, ""))
        .collect();
    edits.push((file.imports_end..file.imports_end, &imports));
    edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut text = file.text.clone();
    for (range, with) in edits {
        text.replace_range(range, with);
    }
    format!("{}\n\n{new}\n", text.trim())
}

/// The crate's root with each new module in its place in the alphabet.
fn with_modules<'m>(root: &File, modules: impl DoubleEndedIterator<Item = &'m String>) -> String {
    let mut text = root.text.trim_end().to_owned() + "\n";
    let end = text.len();
    let mut places: Vec<_> = modules
        .map(|name| (root.modules.range(name.clone()..).next().map_or(end, |it| *it.1), name))
        .collect();
    places.sort();
    for (place, name) in places.into_iter().rev() {
        text.insert_str(place, &format!("pub mod {name};\n"));
    }
    text
}

/// The code as `rustfmt` lays it out. It is valid, and indented, without that too.
fn formatted(code: &str) -> String {
    let run = || {
        let mut rustfmt = Command::new("rustfmt");
        let settings = LAYOUT.map(|(key, value)| format!("{key}={}", value.trim_matches('"')));
        rustfmt.args(["--edition", "2024", "--config", &settings.join(",")]);
        let mut child =
            rustfmt.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        child.stdin.take().map(|mut input| input.write_all(code.as_bytes())).transpose()?;
        let output = child.wait_with_output()?;
        String::from_utf8(output.stdout)
            .ok()
            .filter(|_| output.status.success())
            .ok_or(std::io::Error::other("it has failed"))
    };
    run()
        .inspect_err(|cause| tracing::warn!("a module is not laid out by rustfmt: {cause}"))
        .unwrap_or_else(|_| code.into())
}
