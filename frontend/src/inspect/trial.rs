//! The runs of a bug report: with no input and no hooks, and with each choice of IOP modules.

use std::cmp::Ordering;
use std::fmt::Write;

use anyhow::Result;
use twinstep_hle::{
    Event, Game, IopModules, MachineOptions, Options, Program, Stop, describe_stop,
};

const FRAMES_A_SECOND: u64 = 60;
/// A program that has drawn nothing for this many frames, or for half of a shorter run, is stuck.
const PATIENCE: u64 = 10 * FRAMES_A_SECOND;

/// How the runs went. What the guest prints is left out.
pub struct Trials {
    /// A line for each run, and which got further.
    pub summary: String,
    /// The modules and threads at the end of each.
    pub details: String,
}

/// How far a boot got. The weightier fields come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Progress {
    is_alive: bool,
    iop_modules: usize,
    /// Of a boot that is stuck. Between live ones it would only compare their loading times.
    seconds_drawn: u64,
}

struct Trial {
    progress: Progress,
    ending: String,
    details: String,
}

fn flag(modules: IopModules) -> &'static str {
    match modules {
        IopModules::Builtin => "--iop-modules builtin",
        IopModules::Disc => "--iop-modules disc",
    }
}

/// A boot can hang behind a moving picture, so a disc with modules of its own always runs both ways.
pub fn run(
    program: &Program,
    options: &MachineOptions,
    frames: u64,
    both_ways: bool,
) -> Result<Trials> {
    let ways = if both_ways {
        vec![IopModules::Builtin, IopModules::Disc]
    } else {
        vec![options.iop_modules]
    };
    let (mut summary, mut details, mut progress) = (String::new(), String::new(), Vec::new());
    for iop_modules in ways {
        let trial = run_once(program, MachineOptions { iop_modules, ..options.clone() }, frames)?;
        _ = writeln!(summary, "With {}: {}", flag(iop_modules), trial.ending);
        _ = writeln!(details, "With {}:\n{}", flag(iop_modules), trial.details);
        progress.push(trial.progress);
    }
    if let [builtin, disc] = progress[..] {
        _ = match builtin.cmp(&disc) {
            Ordering::Equal => writeln!(summary, "It got equally far both ways."),
            Ordering::Greater => {
                writeln!(summary, "It got further with {}.", flag(IopModules::Builtin))
            }
            Ordering::Less => writeln!(summary, "It got further with {}.", flag(IopModules::Disc)),
        };
    }
    Ok(Trials { summary, details })
}

fn run_once(program: &Program, machine: MachineOptions, frames: u64) -> Result<Trial> {
    let mut game = Game::from_program(program, &Options { machine, ..Options::default() })?;
    let (mut pixels, mut frames_drawn, mut last_drawn) = (0, 0, 0);
    let (ending, is_alive) = loop {
        let event = game.resume();
        let drawn = game.work().pixels;
        if std::mem::replace(&mut pixels, drawn) != drawn {
            (frames_drawn, last_drawn) = (frames_drawn + 1, game.frames_run());
        }
        match event {
            Err(error) => break (format!("could not go on: {error}"), false),
            Ok(Event::Stopped(stop)) => {
                break (describe_stop(&stop), !matches!(stop, Stop::Hung(_) | Stop::Crashed(_)));
            }
            _ if game.frames_run() < frames => drop(game.take_console()),
            _ if frames.saturating_sub(last_drawn) <= PATIENCE.min(frames / 2) => {
                break ("was still running".into(), true);
            }
            _ => break (format!("had drawn nothing since frame {last_drawn}"), false),
        }
    };
    let modules = game.iop_modules();
    let seconds_drawn = if is_alive { 0 } else { frames_drawn / FRAMES_A_SECOND };
    let progress = Progress { is_alive, iop_modules: modules.len(), seconds_drawn };
    let (first_line, count) = (ending.lines().next().unwrap_or_default(), modules.len());
    let mut ending =
        format!("after {} frames, with {count} IOP modules, it {first_line}.", game.frames_run());
    for want in game.wants() {
        _ = write!(ending, "\n  It wants {want}.");
    }
    let mut details = format!("{:?}\n", game.work());
    for unknown in game.unimplemented() {
        let (name, cpu, pc, frame) = (&unknown.name, unknown.cpu, unknown.pc, unknown.frame);
        let symbol = unknown.symbol.as_deref().unwrap_or("no symbol");
        _ = writeln!(
            details,
            "not implemented: {name}; {cpu} at {pc:#010x} ({symbol}), frame {frame}"
        );
    }
    _ = write!(details, "IOP modules:\n  {}\n{}", modules.join("\n  "), game.diagnosis());
    Ok(Trial { progress, ending, details })
}
