//! Builds a large ported crate as many small ones. Rust reads a whole crate again after any edit, and on
//! one core; parts are built side by side, and an edit builds only its own.
//!
//! The parts are a workspace in the crate's `target/parts`, made of the user's own files. They call each
//! other through exported pointers, so none waits for another.

mod outline;
mod plan;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use toml::{Table, toml};
use xxhash_rust::xxh3::xxh3_64;

use self::outline::Outline;
use self::plan::Plan;
use super::write_if_changed;
use crate::{Error, Result};

/// The module in which `twinstep port` lists the hooks, one on each line.
const LIST: &str = "hooks";
/// The tables of a manifest that a part can take over.
const KNOWN_TABLES: [&str; 5] = ["package", "dependencies", "workspace", "profile", "lints"];

/// Lays the parts out and returns their manifest, or `None` for a crate that is to be built whole.
pub fn lay_out(manifest: &Path) -> Result<Option<PathBuf>> {
    let folder = manifest.parent().unwrap_or(manifest);
    let (sources, parts) = (folder.join("src"), folder.join("target/parts"));
    let Some(whole) = Whole::read(manifest, &sources) else { return Ok(None) };
    let files = outlines(&whole.modules, &sources, &parts.join("outlines.json"))?
        .and_then(|outlines| whole.files(&Plan::of(&outlines)?, &sources));
    let Some(files) = files else {
        tracing::warn!(
            "{}: its modules cannot be built apart, so the build takes longer",
            folder.display()
        );
        return Ok(None);
    };
    files.iter().try_for_each(|(name, text)| write_if_changed(&parts.join(name), text))?;
    Ok(Some(parts.join("Cargo.toml")))
}

/// A crate that asks to be built in parts.
struct Whole {
    manifest: Table,
    /// The root's inner attributes, and its modules.
    attributes: String,
    modules: Vec<String>,
    /// The list's hooks in their order, as runs that are in one module each.
    hooks: Vec<(String, Vec<String>)>,
    /// The line that exports them.
    export: String,
    /// Cargo tells the parts of two crates apart by this, where they share a folder to build in.
    version: String,
}

impl Whole {
    /// Whatever is wrong with a crate that this gives `None` for, Cargo says.
    fn read(manifest: &Path, sources: &Path) -> Option<Self> {
        let table: Table = fs::read_to_string(manifest).ok()?.parse().ok()?;
        let settings = table.get("package")?.get("metadata")?.get("twinstep")?;
        let fewest = usize::try_from(settings.get("parts-from")?.as_integer()?).ok()?;
        let list = fs::read_to_string(sources.join(format!("{LIST}.rs"))).ok()?;
        let mut hooks = Vec::<(String, Vec<String>)>::new();
        for path in list.lines().filter_map(|line| line.trim().strip_prefix("crate::")) {
            let module = path.split_once("::")?.0;
            if hooks.last().is_none_or(|last| last.0 != module) {
                hooks.push((module.into(), Vec::new()));
            }
            hooks.last_mut()?.1.push(path.trim_end_matches(',').into());
        }
        let stands_alone = table.keys().all(|key| KNOWN_TABLES.contains(&&**key))
            && table.get("dependencies")?.as_table()?.len() == 1
            && !manifest.with_file_name("build.rs").exists();
        (stands_alone && hooks.iter().map(|it| it.1.len()).sum::<usize>() >= fewest)
            .then_some(())?;

        let root = syn::parse_file(&fs::read_to_string(sources.join("lib.rs")).ok()?).ok()?;
        let module = |item: &syn::Item| match item {
            syn::Item::Mod(it)
                if it.content.is_none() && it.attrs.iter().all(|it| it.path().is_ident("doc")) =>
            {
                Some(it.ident.to_string())
            }
            _ => None,
        };
        let mut modules: Vec<_> = root.items.iter().map(module).collect::<Option<_>>()?;
        modules.retain(|it| it != LIST);
        let attributes =
            root.attrs.iter().map(|it| it.to_token_stream().to_string() + "\n").collect();
        let export = list.lines().find(|line| line.starts_with("twinstep_pack::export!"))?.into();
        let version = format!("0.0.{}", xxh3_64(manifest.as_os_str().as_encoded_bytes()));
        Some(Self { manifest: table, attributes, modules, hooks, export, version })
    }

    /// Each file of the workspace, with its text.
    fn files(&self, plan: &Plan, sources: &Path) -> Option<Vec<(String, String)>> {
        let name = self.manifest["package"].get("name")?.as_str()?;
        let mut files = vec![
            (
                "twinstep_shared/Cargo.toml".into(),
                self.package("twinstep_shared", "", &[])?.to_string(),
            ),
            (
                "twinstep_shared/src/lib.rs".into(),
                self.attributes.clone() + &plan::modules(&plan.shared, sources)?,
            ),
        ];
        let names: Vec<_> =
            (0..plan.parts.len()).map(|index| format!("twinstep_part{index}")).collect();
        let mut roots: Vec<_> =
            plan.parts.iter().map(|it| plan.root_of(it, sources)).collect::<Option<_>>()?;
        let mut pack = format!("twinstep_pack::Pack::new({name:?})");
        let mut runs = BTreeMap::<usize, usize>::new();
        for (module, hooks) in &self.hooks {
            let part = plan.parts.iter().position(|it| it.contains(&**module))?;
            let run = runs.entry(part).and_modify(|it| *it += 1).or_default();
            let declaration = |hook| format!("<{hook} as twinstep_pack::Function>::DECLARATION,\n");
            let list: String = hooks.iter().map(declaration).collect();
            _ = writeln!(
                roots[part],
                "pub static HOOKS{run}: &[&twinstep_pack::__private::Declaration] = &[\n{list}];"
            );
            _ = write!(pack, "\n.__hooks({}::HOOKS{run})", names[part]);
        }
        for (part, root) in names.iter().zip(roots) {
            let manifest = self.package(part, "../", &["twinstep_shared".into()])?;
            files.push((format!("{part}/Cargo.toml"), manifest.to_string()));
            files.push((format!("{part}/src/lib.rs"), self.attributes.clone() + &root));
        }
        let mut manifest = self.package(name, "", &names)?;
        manifest.extend(
            ["workspace", "profile"]
                .into_iter()
                .filter_map(|key| Some((key.into(), self.manifest.get(key)?.clone()))),
        );
        // A part with no hook is linked only if something names it.
        let linked =
            names.iter().fold(String::new(), |text, it| text + "extern crate " + it + ";\n");
        let root =
            format!("{linked}fn pack() -> twinstep_pack::Pack {{\n{pack}\n}}\n{}\n", self.export);
        files.extend([("Cargo.toml".into(), manifest.to_string()), ("src/lib.rs".into(), root)]);
        Some(files)
    }

    /// The manifest of a crate that uses the pack crate, and those in the folders `prefix` + `others`.
    fn package(&self, name: &str, prefix: &str, others: &[String]) -> Option<Table> {
        let edition = self.manifest["package"].get("edition")?.as_str()?;
        let mut dependencies = self.manifest["dependencies"].as_table()?.clone();
        for other in others {
            let path = format!("{prefix}{other}");
            dependencies.insert(other.clone(), toml! { path = path }.into());
        }
        let mut manifest = toml! {
            dependencies = dependencies
            [package]
            name = name
            edition = edition
            version = (&*self.version)
        };
        manifest.extend(self.manifest.get("lints").map(|lints| ("lints".into(), lints.clone())));
        Some(manifest)
    }
}

/// `None` if a module is not one file. Parsing takes seconds, so `cache` keeps each outline by its
/// file's hash.
fn outlines(
    modules: &[String],
    sources: &Path,
    cache: &Path,
) -> Result<Option<BTreeMap<String, Outline>>> {
    let known = fs::read(cache).ok().and_then(|it| serde_json::from_slice(&it).ok());
    let known: BTreeMap<u64, Outline> = known.unwrap_or_default();
    let (mut by_hash, mut by_module) = (BTreeMap::new(), BTreeMap::new());
    for module in modules {
        let path = sources.join(format!("{module}.rs"));
        let Ok(text) = fs::read_to_string(&path) else { return Ok(None) };
        let hash = xxh3_64(text.as_bytes()) ^ xxh3_64(include_bytes!("outline.rs"));
        let parse = || syn::parse_file(&text).map(|file| Outline::of(&file));
        let outline = known.get(&hash).cloned().map_or_else(parse, Ok).map_err(|cause| {
            Error::about(format!("{}:{}", path.display(), cause.span().start().line), cause)
        })?;
        by_hash.insert(hash, outline.clone());
        by_module.insert(module.clone(), outline);
    }
    write_if_changed(cache, &serde_json::to_string(&by_hash).map_err(Error::of)?)?;
    Ok(Some(by_module))
}
