//! Calling a guest function by name, with arguments that a person has typed.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use twinstep_ee::Core;
use twinstep_float::F32;

use twinstep_pack::__private::{ARENA, Declaration, Kind, Passing, Shape};

use super::session::Session;
use crate::abi::{self, Abi};
use crate::memory::{Mark, Span};
use crate::program::image::{Image, Wanted};
use crate::stop::Stop;
use crate::twin::{Side, aside};
use crate::{Error, Result};

/// Their slots must fit above the call's stack.
const MOST_ARGUMENTS: usize = 1000;
/// Zeroes after each buffer.
const MARGIN: u32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    Integer(u64),
    Float(F32),
    /// Passed by its address.
    Buffer(Vec<u8>),
}

impl Typed {
    pub fn register(&self) -> u64 {
        match self {
            Self::Integer(value) => *value,
            Self::Float(value) => value.to_bits() as i32 as u64,
            Self::Buffer(_) => 0,
        }
    }
}

/// `12`, `-0x1f`, `1.5`, a symbol for its address, `"text"`, `[1.0,2.0,3]` for words in a buffer, or
/// `[0;64]` for 64 zeroed words.
pub fn parse_argument(image: &Image, text: &str) -> Result<Typed> {
    let text = text.trim();
    if let Some(string) = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        return Ok(Typed::Buffer([string.as_bytes(), &[0]].concat()));
    }
    let Some(list) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) else {
        return parse_scalar(image, text);
    };
    let (list, times) = list.split_once(';').unwrap_or((list, "1"));
    let times: u16 =
        times.trim().parse().map_err(|_| Error::of(format!("`{times}` is not a count")))?;
    let word = |text: &str| Ok((parse_scalar(image, text.trim())?.register() as u32).to_le_bytes());
    let words = list.split(',').map(word).collect::<Result<Vec<_>>>()?.concat();
    if words.len() * usize::from(times) > ARENA.len() {
        return Err(Error::of("the arguments take more than 320 KB"));
    }
    Ok(Typed::Buffer(words.repeat(times.into())))
}

pub fn parse_integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    magnitude.ok().map(|magnitude| sign * i128::from(magnitude))
}

fn parse_scalar(image: &Image, text: &str) -> Result<Typed> {
    if let Some(number) = parse_integer(text) {
        // A number that fits 32 bits is an int or an unsigned, which the EE keeps sign-extended.
        return Ok(Typed::Integer(
            u32::try_from(number).map_or(number as u64, |n| n as i32 as u64),
        ));
    }
    if let Some(number) = text.parse::<f32>().ok().filter(|number| number.is_finite()) {
        return Ok(Typed::Float(F32::from_f32(number)));
    }
    let data = image.resolve(text, Wanted::Data(0), |_| false);
    let found = data.or_else(|_| image.resolve(text, Wanted::Function, |_| false));
    let found =
        found.map_err(|_| Error::of(format!("`{text}` is neither a number nor a symbol")))?;
    Ok(Typed::Integer(found.symbol.address as i32 as u64))
}

/// What a guest function did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Called {
    /// The function's name.
    pub function: String,
    /// The integer or pointer result, if the function has one.
    pub v0: i64,
    /// The float result, if the function has one.
    #[serde(serialize_with = "as_number")]
    pub f0: F32,
    /// EE cycles, by the pipeline model.
    pub cycles: u64,
    /// The words of memory that it changed, outside its own stack.
    pub writes: Vec<Change>,
    #[serde(skip)]
    result: Option<String>,
}

/// A word that a call changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// A symbol with an offset, or an argument with an index.
    pub place: String,
    /// Its address.
    pub address: u32,
    /// The word before the call.
    pub old: u32,
    /// The word after it.
    pub new: u32,
}

#[allow(clippy::trivially_copy_pass_by_ref)] // serde's signature
fn as_number<S: serde::Serializer>(value: &F32, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(value.to_f64())
}

impl fmt::Display for Called {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.result {
            Some(result) => write!(f, "result  {result}")?,
            None => write!(f, "result  v0 = {} ({:#x}), f0 = {:?}", self.v0, self.v0, self.f0)?,
        }
        write!(f, "\ncycles  {}", self.cycles)?;
        for Change { place, address, old, new } in &self.writes {
            let as_float = F32::from_bits(*new);
            let looks_like_float = (1e-6..1e9).contains(&as_float.abs().to_f64());
            let meaning =
                if looks_like_float { as_float.to_string() } else { (*new as i32).to_string() };
            write!(f, "\nwrote   {address:#010x} {place}: {old:08x} -> {new:08x} ({meaning})")?;
        }
        Ok(())
    }
}

impl Session {
    /// Runs a guest function's own code to its end, with events held and on a stack of its own. What
    /// it writes to memory stays; on an error nothing does.
    pub fn call(&mut self, name: &str, arguments: &[impl AsRef<str>]) -> Result<Called> {
        let budget = self.budget();
        let (core, bindings) = self.parts()?;
        let image = bindings.image();
        let function = image.function(core, name)?;
        if let Some(overlay) = function.overlay.filter(|&overlay| !image.is_loaded(core, overlay)) {
            let overlay = &image.overlays()[overlay].header.name;
            return Err(Error::about(name, format!("its overlay, {overlay}, is not in memory")));
        }
        let mut known = bindings
            .hooks
            .iter()
            .flat_map(|hook| hook.function.family())
            .filter(|f| is_whole_and_plain(f));
        let declared = known.find(|f| {
            let link = bindings.links.function(f.symbol);
            link.is_some_and(|link| {
                (link.address, link.overlay) == (function.symbol.address, function.overlay)
            })
        });
        let arguments = arguments.iter().map(|text| parse_argument(image, text.as_ref()));
        let arguments = conform(name, arguments.collect::<Result<_>>()?, declared)?;
        let outcome = aside::run(core, &bindings.links, budget, |host| {
            let (core, side) = host.parts()?;
            let buffers = pass(core, side, image.abi, &arguments)?;
            let (start, mark) = (core.cycle, side.journal.mark());
            core.regs.pc = function.symbol.address;
            host.run_callee()?;
            let (core, side) = host.parts()?;
            let result = declared.map(|f| {
                let mut word = [0];
                image.abi.result(core, 0, f.result, &mut word);
                if let Shape::Nothing = f.result.shape {
                    "none".into()
                } else {
                    f.result.show(word[0])
                }
            });
            Ok(Called {
                function: function.symbol.plain_name(),
                v0: core.regs.get(abi::V0) as i64,
                f0: F32::from_bits(core.regs.fpr[0]),
                cycles: core.cycle - start,
                writes: changes(core, side, mark, image, &buffers),
                result,
            })
        });
        outcome.map_err(|stop| Error::stopped(name, &stop.describe(|at| image.describe(core, at))))
    }
}

/// Whether a declaration has all of the function's signature, and a person can type that.
fn is_whole_and_plain(function: &Declaration) -> bool {
    let by_value = function.parameters.iter().filter(|it| it.passing == Passing::Value);
    let mut layouts = by_value.map(|it| it.layout).chain([function.result]);
    function.twin.is_none_or(|twin| twin.kind == Kind::Instead)
        && layouts.all(|layout| !layout.is_aggregate() && !matches!(layout.shape, Shape::Variable))
}

/// Where a pack declares the function, `2` may stand for a float, and the count is checked.
fn conform(
    name: &str,
    mut arguments: Vec<Typed>,
    declared: Option<&Declaration>,
) -> Result<Vec<Typed>> {
    let Some(Declaration { parameters, .. }) = declared else {
        let fits = arguments.len() <= MOST_ARGUMENTS;
        return fits
            .then_some(arguments)
            .ok_or_else(|| Error::about(name, "at most 1000 arguments can be passed"));
    };
    if arguments.len() != parameters.len() {
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.get()).collect();
        return Err(Error::of(format!(
            "{name} takes ({}), and {} arguments were given",
            names.join(", "),
            arguments.len()
        )));
    }
    for (argument, parameter) in arguments.iter_mut().zip(*parameters) {
        match argument {
            Typed::Integer(number) if parameter.is_float() => {
                *argument = Typed::Float(F32::from_i32(*number as i32));
            }
            Typed::Buffer(bytes) if parameter.passing != Passing::Value => {
                bytes.resize(bytes.len().max(parameter.layout.size as usize), 0);
            }
            _ if parameter.is_float() != matches!(argument, Typed::Float(_)) => {
                let kind = if parameter.is_float() { "a" } else { "not a" };
                return Err(Error::about(
                    name,
                    format!("its parameter `{}` is {kind} float", parameter.name),
                ));
            }
            _ => {}
        }
    }
    Ok(arguments)
}

/// Fills the argument slots. Returns each buffer's place among the arguments, and in memory.
fn pass(
    core: &mut Core,
    side: &mut Side,
    abi: Abi,
    arguments: &[Typed],
) -> Result<Vec<(usize, Span)>, Stop> {
    let mut free_slots = abi.slots();
    let slots: Vec<_> =
        arguments.iter().map(|it| free_slots.next(matches!(it, Typed::Float(_)))).collect();
    abi::set_address(&mut core.regs, abi::SP, side.stack.for_call(free_slots.stack_bytes, 0));
    let (mut buffers, mut free) = (Vec::new(), ARENA.start);
    for (index, (argument, slot)) in arguments.iter().zip(slots).enumerate() {
        slot.set(core, &mut side.journal, argument.register())?;
        if let Typed::Buffer(bytes) = argument {
            let span = Span::locate(core, free, bytes.len() as u32)
                .filter(|span| span.range().end <= ARENA.end);
            let span = span.ok_or(Stop::BadPointer(free))?;
            side.journal.open(core, span).copy_from_slice(bytes);
            slot.set(core, &mut side.journal, free.into())?;
            buffers.push((index, span));
            free = (span.range().end + MARGIN).next_multiple_of(16);
        }
    }
    Ok(buffers)
}

/// The words that have changed since `mark`, in order of address.
fn changes(
    core: &Core,
    side: &Side,
    mark: Mark,
    image: &Image,
    buffers: &[(usize, Span)],
) -> Vec<Change> {
    let dead = side.stack.used(core);
    let word = |start| Span { start, len: 4 }.number(core) as u32;
    let notes: Vec<_> = side.journal.iter().collect();
    let mut before = BTreeMap::new();
    for (span, old) in notes.iter().rev().take(side.journal.since(mark).len()) {
        for (at, &byte) in span.range().zip(*old).filter(|(at, _)| !dead.contains(at)) {
            before.entry(at & !3).or_insert_with(|| word(at & !3).to_le_bytes())[at as usize % 4] =
                byte;
        }
    }
    let change = |(address, old): (u32, [u8; 4])| {
        let (old, new) = (u32::from_le_bytes(old), word(address));
        let place = || match buffers.iter().find(|(_, span)| span.range().contains(&address)) {
            Some((index, span)) => {
                format!("argument {}[{}]", index + 1, (address - span.start) / 4)
            }
            None => image.describe(core, address),
        };
        (old != new).then(|| Change { place: place(), address, old, new })
    };
    before.into_iter().filter_map(change).collect()
}
