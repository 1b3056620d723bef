//! Turns a program's functions into Rust twins. `docs/porting.md` describes the result.
//!
//! | Step | Module |
//! |-|-|
//! | Instructions to the intermediate form, [`ir`] | `lift` |
//! | Parameters, results and widths, over the whole program | `whole` |
//! | Statements, variables and nesting | `shape` |
//! | Types, names and text | `rust` |
//! | The crate on disk, and its record | `folder` |
//!
//! Internal to Twinstep: any item here can change in any release.

mod folder;
pub mod ir;
mod lift;
mod rust;
mod shape;
mod whole;

use rustc_hash::FxHashSet;
use twinstep_analysis::Place;
use twinstep_formats::plain_name;
use twinstep_twins::Image;

pub use self::folder::{Folder, Progress, Standing};
use self::ir::Register;
use self::whole::Program;

/// The passes recurse along the longest expression and the longest chain of calls.
const STACK_BYTES: usize = 1 << 30;

/// Why a function stays guest code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it runs on to {0:#010x}, where the program has no code")]
    NoCode(u32),
    #[error("no twin can stand for `{text}` at {0:#010x}", text = listing(*.1, *.0))]
    Instruction(u32, u32),
    #[error("it is not known where the jump at {0:#010x} leads")]
    UnknownJump(u32),
    #[error("it returns to another place than it was called from")]
    ReturnsElsewhere,
    #[error("it moves to another stack")]
    ChangesStacks,
    #[error("it reads {0}, which a twin does not have")]
    Reads(Register),
    #[error("it calls {0}, which may return twice")]
    MayReturnTwice(String),
}

fn listing(word: u32, at: u32) -> String {
    twinstep_ee::disassemble(word, at).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One function of a program.
#[derive(Clone, Debug)]
pub struct Function {
    /// `CLOUD::Move`, or `func_00504a10`.
    pub name: String,
    pub place: Place,
    /// What its twin's attribute calls it, and then what the hook is called.
    pub symbol: String,
    pub hook: String,
    pub rust_name: String,
    pub module: String,
    /// The twin's source, or why there is none.
    pub twin: Result<String, Obstacle>,
    /// It has a loop with several ways in, which a variable steers.
    pub has_state_machine: bool,
    /// It passes a value in a way that no parameter or result can.
    pub has_raw_registers: bool,
}

/// A whole program as Rust.
pub struct Port {
    pub crc: u32,
    /// In order of place.
    pub functions: Vec<Function>,
    items: rust::Items,
}

impl Port {
    /// `at_devices` has the address and the word of each instruction that a run has seen reach a
    /// hardware register. Most such are found without a run.
    pub fn of(image: &Image, at_devices: &FxHashSet<(u32, u32)>) -> std::io::Result<Self> {
        with_program(image, at_devices, |program| {
            let (written, items) = rust::write(program);
            let function = |(unit, written): (&whole::Unit, rust::Function)| Function {
                name: plain_name(&image.analysis().name_of(&unit.function)),
                place: unit.function.place(),
                hook: plain_name(&written.symbol),
                symbol: written.symbol,
                rust_name: written.name,
                module: written.module,
                twin: written.twin.ok_or_else(|| {
                    unit.obstacle.clone().unwrap_or(Obstacle::NoCode(unit.function.address))
                }),
                has_state_machine: written.has_states,
                has_raw_registers: written.has_raw_registers,
            };
            let listed = program.units.iter().zip(written).filter(|(unit, _)| unit.is_listed);
            Self { crc: image.elf.crc(), functions: listed.map(function).collect(), items }
        })
    }
}

/// The intermediate form of the functions at these places, as their twins are written from it.
pub fn intermediate_form(
    image: &Image,
    places: &[Place],
) -> std::io::Result<Vec<Result<String, Obstacle>>> {
    with_program(image, &FxHashSet::default(), |program| {
        let text = |place: &Place| {
            let unit = program.unit_at(*place).map(|index| &program.units[index]);
            let obstacle = || {
                unit.and_then(|it| it.obstacle.clone()).unwrap_or(Obstacle::NoCode(place.address))
            };
            unit.and_then(|it| it.lifted.as_ref())
                .map(|it| it.function.to_string())
                .ok_or_else(obstacle)
        };
        places.iter().map(text).collect()
    })
}

fn with_program<R: Send>(
    image: &Image,
    at_devices: &FxHashSet<(u32, u32)>,
    work: impl FnOnce(&Program) -> R + Send,
) -> std::io::Result<R> {
    let lift = || {
        let mut program = Program::lift(image, at_devices);
        for unit in &mut program.units {
            let Some(f) = unit.lifted.as_mut().map(|it| &mut it.function) else { continue };
            shape::prepare(f, &rust::source_variables(f, unit.debug).into_keys().collect());
        }
        work(&program)
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, lift)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
