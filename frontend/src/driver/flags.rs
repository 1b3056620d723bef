//! The flags of a run, with or without a window.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use clap::{Args, FromArgMatches};
use twinstep_hle::files::Output;
use twinstep_hle::{Options, Pack, Renderer, Script, parse_clock};

use crate::debug::DebugFlags;
use crate::machine_flags::MachineFlags;
use crate::renderer_flags::RendererFlags;
use crate::workbench::RunFlags;

#[derive(Args, Clone, Debug)]
pub struct Flags {
    /// Stop after this many vertical blanks
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,
    #[command(flatten)]
    pub machine: MachineFlags,
    #[command(flatten)]
    pub renderer: RendererFlags,
    /// The console's clock at power-on: `now`, or a time in UTC such as 2003-02-11T03:00
    #[arg(long, value_name = "TIME", value_parser = parse_clock)]
    pub clock: Option<i64>,
    /// The memory card in slot 1: a file, which is made if it is missing, or a PCSX2 folder card
    #[arg(long, value_name = "FILE")]
    pub card1: Option<PathBuf>,
    /// The memory card in slot 2
    #[arg(long, value_name = "FILE")]
    pub card2: Option<PathBuf>,
    /// Play a script or a recording
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Start from a save state
    #[arg(long, value_name = "FILE")]
    pub load_state: Option<PathBuf>,
    /// Apply a PCSX2 patch file
    #[arg(long, value_name = "PNACH")]
    pub patch: Vec<PathBuf>,
    /// Apply this named group of the patches; lines outside any group always apply
    #[arg(long, value_name = "NAME", requires = "patch")]
    pub patch_group: Vec<String>,
    /// Arguments for the program
    #[arg(last = true, value_name = "ARGUMENT")]
    pub arguments: Vec<String>,
    #[command(flatten)]
    pub outputs: OutputFlags,
    #[command(flatten)]
    pub hooks: RunFlags,
    #[command(flatten)]
    pub debug: DebugFlags,
    #[arg(skip)]
    pub window: FromWindow,
}

/// What a window adds to the command line.
#[derive(Clone, Debug, Default)]
pub struct FromWindow {
    /// Unless `--card1` or `--card2` is given.
    pub cards: [Option<PathBuf>; 2],
    /// Unless `--renderer` or `--scale` is given.
    pub renderer: Renderer,
    /// Keeps what programs write to `host:`, unless `--host` is given.
    pub host_layers: Option<PathBuf>,
    /// Unless `--clock` is given.
    pub clock: Option<i64>,
    /// Ends the run, even while a debugger holds it.
    pub closing: Arc<AtomicBool>,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Outputs")]
pub struct OutputFlags {
    /// Write the last picture
    #[arg(long, value_name = "PNG")]
    pub screenshot: Option<Output>,
    /// Write the sound
    #[arg(long, value_name = "WAV")]
    pub wav: Option<Output>,
    /// Write how the run ended, its hashes and the work done
    #[arg(long, value_name = "JSON")]
    pub report: Option<Output>,
    /// Write the input, with hashes, for --input to play again
    #[arg(long, value_name = "FILE")]
    pub record: Option<Output>,
    /// Write all that the GS is sent, in PCSX2's format: a .gs, .gs.xz or .gs.zst file
    #[arg(long, value_name = "FILE")]
    pub gs_dump: Option<Output>,
    /// Write a save state at the end
    #[arg(long, value_name = "FILE")]
    pub save_state: Option<Output>,
    /// At the end, say what each thread is doing
    #[arg(long)]
    pub diagnose: bool,
}

impl Flags {
    pub fn options(&self, packs: &[Pack]) -> Result<Options> {
        let script = self.input.as_deref().map(Script::open).transpose()?;
        // A recording brings its own card and clock.
        let window =
            Some(&self.window).filter(|_| !script.as_ref().is_some_and(Script::is_recording));
        let mut machine = self.machine.options()?;
        machine.clock = self.clock.or_else(|| window?.clock);
        machine.arguments.clone_from(&self.arguments);
        Ok(Options {
            machine,
            renderer: self.renderer.choice()?.unwrap_or(self.window.renderer),
            cards: [(0, &self.card1), (1, &self.card2)]
                .map(|(port, card)| card.clone().or_else(|| window?.cards[port].clone())),
            host_layers: self.window.host_layers.clone(),
            state: self.load_state.clone(),
            script,
            record: self.outputs.record.clone(),
            patches: self.patch.clone(),
            patch_groups: self.patch_group.clone(),
            ..self.hooks.options(packs)
        })
    }
}

/// As with no flag given.
impl Default for Flags {
    fn default() -> Self {
        let matches = Self::augment_args(clap::Command::new("run")).get_matches_from(["run"]);
        Self::from_arg_matches(&matches).expect("every flag is optional")
    }
}
