//! The keywords of `twinstep.Game`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use twinstep_hle::files::Output;
use twinstep_hle::{
    Backend, Game, IopModules, MachineOptions, Mode, Renderer, Script, Timing, open_program, packs,
    parse_clock,
};

use crate::errors::{OrRaise, choose, error, printable};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    file: PathBuf,
    at_main: bool,
    hle: Vec<(String, String)>,
    disc: Option<PathBuf>,
    card1: Option<PathBuf>,
    card2: Option<PathBuf>,
    state: Option<PathBuf>,
    script: Option<PathBuf>,
    record: Option<PathBuf>,
    patches: Vec<PathBuf>,
    patch_groups: Vec<String>,
    packs: Vec<PathBuf>,
    symbols: Vec<PathBuf>,
    signatures: Vec<PathBuf>,
    against: Option<PathBuf>,
    budget: Option<u64>,
    cpu: String,
    timing: Option<String>,
    iop_modules: String,
    renderer: String,
    scale: u32,
    threads: i64,
    clock: Option<String>,
    language: Option<String>,
    host: Option<PathBuf>,
    arguments: Vec<String>,
}

fn invalid(cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(printable(cause))
}

pub fn mode(name: &str) -> PyResult<Mode> {
    name.parse().map_err(invalid)
}

pub fn renderer(name: &str, scale: u32) -> PyResult<Renderer> {
    let renderers = [("software", Renderer::Software), ("gpu", Renderer::Gpu { scale })];
    match choose("renderer", name, &renderers)? {
        Renderer::Software if scale != 1 => {
            Err(invalid("only the renderer `gpu` has another scale than 1"))
        }
        renderer => Ok(renderer),
    }
}

impl Options {
    pub fn start(self) -> PyResult<Game> {
        let machine = self.machine()?;
        let renderer = renderer(&self.renderer, self.scale)?;
        let chosen = self.hle.into_iter().map(|(hook, name)| Ok((hook, mode(&name)?)));
        let otherwise = self.at_main.then(|| Ok(("all".into(), Mode::Off)));
        let loaded = self.packs.iter().map(|path| packs::load(path).or_raise());
        let options = twinstep_hle::Options {
            machine,
            renderer,
            disc: self.disc,
            cards: [self.card1, self.card2],
            state: self.state,
            script: self.script.map(|path| Script::open(&path)).transpose().or_raise()?,
            record: self.record.map(Output::new),
            patches: self.patches,
            patch_groups: self.patch_groups,
            packs: packs::all().into_iter().map(Ok).chain(loaded).collect::<PyResult<_>>()?,
            modes: otherwise.into_iter().chain(chosen).collect::<PyResult<_>>()?,
            against: self.against,
            budget: self.budget,
            symbols: self.symbols,
            signatures: self.signatures,
            ..twinstep_hle::Options::default()
        };
        let start = if self.at_main { Game::at_main } else { Game::from_program };
        open_program(&self.file, None).and_then(|program| start(&program, &options)).or_raise()
    }

    fn machine(&self) -> PyResult<MachineOptions> {
        let backends = [("recompiler", Backend::Recompiler), ("interpreter", Backend::Interpreter)];
        let timings = [("pipeline", Timing::Pipeline), ("full", Timing::Full)];
        let sources = [("builtin", IopModules::Builtin), ("disc", IopModules::Disc)];
        if !(1..=64).contains(&self.threads) {
            return Err(invalid("threads is from 1 to 64"));
        }
        if let Some(host) = self.host.as_ref().filter(|host| !host.is_dir()) {
            return Err(error(format!(
                "{}: host needs a folder, and this is not one",
                host.display()
            )));
        }
        Ok(MachineOptions {
            backend: choose("cpu", &self.cpu, &backends)?,
            timing: choose("timing", self.timing.as_deref().unwrap_or("pipeline"), &timings)?,
            timing_is_required: self.timing.is_some(),
            workers: self.threads as usize - 1,
            host: self.host.clone(),
            iop_modules: choose("iop_modules", &self.iop_modules, &sources)?,
            clock: self.clock.as_deref().map(parse_clock).transpose().map_err(invalid)?,
            language: self.language.as_deref().map(str::parse).transpose().map_err(invalid)?,
            arguments: self.arguments.clone(),
        })
    }
}
