//! The program as a whole. Each function is lifted after its callees, and then what passes between
//! them is worked out: a register is a parameter if the callee needs it, and a result if a caller does.

mod arguments;
mod demand;
mod lower;
mod prototype;
mod signature;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_analysis::{self as analysis, Place};
use twinstep_formats::debug_info::{self, TypeKind};
use twinstep_twins::Image;

use self::demand::Demand;
use self::prototype::Prototype;
pub use self::prototype::is_by_reference;
pub use self::signature::{Parameter, Signature};
use crate::Obstacle;
use crate::ir::{Callee, Op, Register, Value};
use crate::lift::layout::Code;
use crate::lift::{self, Lifted, Summary, Surroundings};

const SECTION_IS_WRITTEN: u32 = 1;

/// One function of the program.
pub struct Unit<'a> {
    pub function: analysis::Function,
    /// False for an address in the middle of another function, which something calls.
    pub is_listed: bool,
    pub debug: Option<&'a debug_info::Function>,
    /// `None` if it could not be lifted at all. Its callers then call it as they would a pointer.
    pub lifted: Option<Lifted>,
    /// Why it stays guest code.
    pub obstacle: Option<Obstacle>,
    pub signature: Signature<'a>,
    prototype: Option<Prototype<'a>>,
    has_unknown_callers: bool,
    callers: Vec<(usize, Value)>,
    is_started: bool,
    is_done: bool,
}

pub struct Program<'a> {
    pub image: &'a Image,
    pub units: Vec<Unit<'a>>,
    /// Callees before their callers, where there is no recursion.
    pub order: Vec<usize>,
    by_place: FxHashMap<Place, usize>,
    debug: FxHashMap<(Option<u32>, u32), &'a debug_info::Function>,
    /// The address and the word of each instruction that a run has seen reach a device.
    at_devices: &'a FxHashSet<(u32, u32)>,
    /// Callers, each with a callee that was still being lifted when they were.
    recursive: BTreeSet<(usize, usize)>,
    read_only: Vec<Range<u32>>,
    literals: FxHashSet<Place>,
    variable_ends: BTreeMap<Place, u32>,
}

/// The program, as one function being lifted sees it.
struct Around<'p, 'a> {
    program: &'p mut Program<'a>,
    unit: usize,
}

impl<'a> Program<'a> {
    /// Lifts every function, and gives each the parameters and the result that it has.
    pub fn lift(image: &'a Image, at_devices: &'a FxHashSet<(u32, u32)>) -> Self {
        let described =
            image.debug_info().functions.iter().map(|it| ((it.overlay, it.address), it));
        let is_constant = |it: &&twinstep_formats::Section| {
            it.name == ".lit4"
                || it.name.starts_with(".rodata") && it.flags & SECTION_IS_WRITTEN == 0
        };
        let constants = image.elf.sections.iter().filter(is_constant);
        let code = image.analysis().program();
        let literals = code.modules().flat_map(|overlay| {
            let labels =
                code.module(overlay).symbols.iter().filter(|it| is_literal_label(&it.name));
            labels.map(move |it| Place { overlay, address: it.address })
        });
        let mut program = Self {
            image,
            units: Vec::new(),
            order: Vec::new(),
            by_place: FxHashMap::default(),
            debug: described.collect(),
            at_devices,
            recursive: BTreeSet::new(),
            literals: literals.collect(),
            variable_ends: variable_ends(image),
            read_only: constants.map(|it| it.address..it.address.saturating_add(it.size)).collect(),
        };
        image
            .analysis()
            .functions()
            .iter()
            .for_each(|function| _ = program.add(function.clone(), true));
        (0..program.units.len()).for_each(|unit| program.lift_once(unit));
        for (caller, callee) in program.recursive.clone() {
            let summary = program.units[callee].lifted.as_ref().map(|it| &it.summary);
            if summary.is_none_or(|it| !it.stack.is_empty() || it.reads.iter().next().is_some()) {
                program.lift_unit(caller, false);
            }
        }
        let demand = loop {
            program.link();
            let demand = Demand::of(&program);
            let unready = demand.units_that_need_vu0();
            if unready.is_empty() {
                break demand;
            }
            for unit in unready {
                program.lift_unit(unit, true);
            }
        };
        program.find_obstacles(&demand);
        let widths = signature::Widths::of(&program, &demand);
        for unit in 0..program.units.len() {
            program.units[unit].signature = Signature::of(&program, unit, &demand, &widths);
        }
        (0..program.units.len())
            .for_each(|unit| lower::lower(&mut program, unit, &demand, &widths));
        program
    }

    pub fn unit_at(&self, place: Place) -> Option<usize> {
        self.by_place.get(&place).copied()
    }

    fn is_recursive(&self, caller: usize, callee: usize) -> bool {
        self.recursive.contains(&(caller, callee))
    }

    /// The id by which debug information knows an overlay.
    pub fn overlay_id(&self, overlay: Option<usize>) -> Option<u32> {
        overlay.map(|index| self.image.overlays()[index].header.id)
    }

    fn add(&mut self, function: analysis::Function, is_listed: bool) -> usize {
        let mut keys = [self.overlay_id(function.overlay), None].into_iter();
        let is_same = |it: &&debug_info::Function| {
            function.overlay.is_none() || it.overlay.is_some() || it.size == function.size
        };
        let debug =
            keys.find_map(|id| self.debug.get(&(id, function.address)).copied().filter(is_same));
        self.by_place.insert(function.place(), self.units.len());
        self.units.push(Unit {
            prototype: debug.and_then(|it| Prototype::of(self.image, it, function.name.as_deref())),
            function,
            is_listed,
            debug,
            lifted: None,
            obstacle: None,
            signature: Signature::default(),
            has_unknown_callers: false,
            callers: Vec::new(),
            is_started: false,
            is_done: false,
        });
        self.units.len() - 1
    }

    fn lift_once(&mut self, unit: usize) {
        if !std::mem::replace(&mut self.units[unit].is_started, true) {
            self.lift_unit(unit, false);
            self.units[unit].is_done = true;
            self.order.push(unit);
        }
    }

    fn lift_unit(&mut self, unit: usize, keeps_vu0: bool) {
        let (analysis, function) = (self.image.analysis(), self.units[unit].function.clone());
        let word = |address| analysis.program().word(address, function.overlay);
        let flow = analysis.control_flow(&function);
        let mut code = Code {
            range: function.range(),
            word: &word,
            flow: &flow,
            followed: FxHashSet::default(),
        };
        // Code that nothing leads to, beside a jump through a register, is a switch that was not understood.
        let is_hidden = |at: u32| !flow.reaches(at) && word(at).is_some_and(|word| word != 0);
        // A switch does not give up the frame, as `addiu sp, sp, N` in the jump's delay slot does.
        let pops_frame =
            |at: u32| word(at.wrapping_add(4)).is_some_and(|it| it & 0xffff_8000 == 0x27bd_0000);
        let blind =
            flow.tail_calls.iter().find(|call| call.target.is_none() && !pops_frame(call.at));
        let lifted = match blind.filter(|_| function.range().step_by(4).any(is_hidden)) {
            Some(jump) => Err(Obstacle::UnknownJump(jump.at)),
            None => lift::lift(&mut code, &mut Around { program: self, unit }, keeps_vu0),
        };
        let unit = &mut self.units[unit];
        (unit.obstacle, unit.lifted) = (lifted.as_ref().err().cloned(), lifted.ok());
    }

    /// Finds each function's callers, and whether it may have others.
    fn link(&mut self) {
        let analysis = self.image.analysis();
        let (mut callers, mut named) = (vec![Vec::new(); self.units.len()], FxHashSet::default());
        for (index, unit) in self.units.iter().enumerate() {
            let Some(Lifted { function: f, .. }) = &unit.lifted else {
                let flow = analysis.control_flow(&unit.function);
                named.extend(
                    flow.calls.iter().chain(&flow.tail_calls).filter_map(|call| call.target),
                );
                continue;
            };
            for (_, call) in f.effects() {
                if let Some(Callee::Known(callee)) = f.site_of(call).map(|site| site.callee) {
                    callers[callee].push((index, call));
                }
            }
            let used = f.nodes.iter().zip(f.used()).filter(|(_, is_used)| *is_used);
            named.extend(used.filter_map(|(node, _)| {
                if let Op::Const(bits) = node.op { Some(bits as u32) } else { None }
            }));
        }
        let starts: FxHashSet<_> = self.by_place.keys().map(|place| place.address).collect();
        for module in analysis.program().modules().map(|overlay| analysis.program().module(overlay))
        {
            let words = module.segments.iter().flat_map(|segment| segment.bytes.as_chunks().0);
            named.extend(
                words.map(|&word| u32::from_le_bytes(word)).filter(|word| starts.contains(word)),
            );
        }
        for (unit, callers) in self.units.iter_mut().zip(callers) {
            unit.has_unknown_callers = callers.is_empty() || named.contains(&unit.function.address);
            unit.callers = callers;
        }
    }

    fn find_obstacles(&mut self, demand: &Demand) {
        for index in 0..self.units.len() {
            let Some(Lifted { function: f, .. }) = &self.units[index].lifted else { continue };
            let returns_well = |register| {
                f.returned(register).into_iter().all(|it| lift::is_entry(f, it, register))
            };
            let is_on_own_stack = |&sp: &Value| {
                f.reached_from([sp]).into_iter().zip(&f.nodes).any(|(is_reached, node)| {
                    is_reached && matches!(node.op, Op::Frame(_) | Op::Entry(Register::SP))
                })
            };
            let calls = f.effects().filter(|&(_, it)| f.site_of(it).is_some());
            let mut stacks = calls
                .map(|(_, call)| f[call].args[0])
                .filter(|&sp| !matches!(f[sp].op, Op::Frame(_)));
            let obstacle = if !returns_well(Register::RA) {
                Some(Obstacle::ReturnsElsewhere)
            } else if !returns_well(Register::SP)
                || f.returns().next().is_some() && !stacks.all(|sp| is_on_own_stack(&sp))
            {
                Some(Obstacle::ChangesStacks)
            } else {
                demand.strange_read(index).map(Obstacle::Reads)
            };
            drop(stacks);
            // As `setjmp` does, it keeps where its caller is, and a twin is nowhere.
            let keeps_place = obstacle == Some(Obstacle::Reads(Register::RA))
                && demand.entry(index, Register::general(16)) > 0;
            // A waiting twin is known by its stack pointer, so it cannot go on with another.
            let leaves_stack = returns_well(Register::RA) && !returns_well(Register::SP);
            let name = self.image.analysis().name_of(&self.units[index].function);
            for (caller, _) in
                self.units[index].callers.clone().into_iter().filter(|_| leaves_stack)
            {
                self.units[caller].obstacle = Some(Obstacle::ChangesStacks);
            }
            for (caller, _) in self.units[index].callers.clone().into_iter().filter(|_| keeps_place)
            {
                self.units[caller].obstacle = Some(Obstacle::MayReturnTwice(name.clone()));
            }
            self.units[index].obstacle = self.units[index].obstacle.take().or(obstacle);
        }
    }
}

/// GCC calls a literal `$LC7` or `.LC7`, and Metrowerks `@123`.
pub fn is_literal_label(name: &str) -> bool {
    ["$LC", ".LC", "@"]
        .iter()
        .filter_map(|start| name.strip_prefix(start))
        .any(|rest| rest.parse::<u32>().is_ok())
}

impl Around<'_, '_> {
    /// Whether `address` lies between the program's variables. Where debug information describes a
    /// function it lists all that the function can name, so such a word is one of its literals.
    fn is_in_pool(&self, address: u32) -> bool {
        let unit = &self.program.units[self.unit];
        let places = self.program.image.analysis().places(address, unit.function.overlay);
        let is_between = |place: Place| {
            let before = self.program.variable_ends.range(..=place).next_back();
            before.is_some_and(|(start, end)| start.overlay == place.overlay && *end <= address)
        };
        unit.debug.is_some_and(|it| !it.locals.is_empty())
            && matches!(places[..], [place] if is_between(place))
    }
}

/// For each symbol, how far it and those before it reach. One of no size may reach to the next.
fn variable_ends(image: &Image) -> BTreeMap<Place, u32> {
    let (code, info, mut ends) = (image.analysis().program(), image.debug_info(), BTreeMap::new());
    for overlay in code.modules() {
        let module = code.module(overlay);
        let symbols = module.symbols.iter().map(|it| (it.address, it.size));
        let described = info.globals.iter().filter(|it| module.covers(it.address));
        let mut all: Vec<_> =
            symbols.chain(described.map(|it| (it.address, info[it.ty].size))).collect();
        all.sort_unstable();
        let mut reach = 0;
        for (address, size) in all {
            reach = reach.max(address.saturating_add(size));
            ends.insert(Place { overlay, address }, if size == 0 { u32::MAX } else { reach });
        }
    }
    ends
}

impl Surroundings for Around<'_, '_> {
    fn callee(&mut self, target: u32) -> (Callee, Summary) {
        let program = &mut *self.program;
        let analysis = program.image.analysis();
        let mut places = analysis.places(target, program.units[self.unit].function.overlay);
        if places.len() > 1 {
            places.retain(|&place| analysis.function_at(place).is_some());
        }
        let unit = match places[..] {
            [place] => program
                .unit_at(place)
                .or_else(|| Some(program.add(analysis.function_from(place)?, false))),
            _ => None,
        };
        let Some(unit) = unit else { return (Callee::Pointer, Summary::unknown()) };
        program.lift_once(unit);
        match &program.units[unit] {
            Unit { lifted: Some(lifted), .. } => (Callee::Known(unit), lifted.summary.clone()),
            Unit { is_done: true, .. } => (Callee::Pointer, Summary::unknown()),
            _ => {
                program.recursive.insert((self.unit, unit));
                (Callee::Known(unit), Summary::unknown())
            }
        }
    }

    fn gp(&self) -> Option<u32> {
        self.program.image.gp()
    }

    fn data(&self, address: u32) -> Option<(u32, bool)> {
        let overlay = self.program.units[self.unit].function.overlay;
        let word = self.program.image.analysis().program().word(address, overlay)?;
        let is_literal = [overlay, None]
            .into_iter()
            .any(|overlay| self.program.literals.contains(&Place { overlay, address }));
        Some((
            word,
            is_literal
                || self.is_in_pool(address)
                || self.program.read_only.iter().any(|range| range.contains(&address)),
        ))
    }

    fn reaches_device(&self, address: u32) -> bool {
        self.data(address)
            .is_some_and(|(word, _)| self.program.at_devices.contains(&(address, word)))
    }

    fn stack_objects(&self) -> Vec<Range<i32>> {
        let (info, unit) = (self.program.image.debug_info(), &self.program.units[self.unit]);
        let is_aggregate = |local: &&debug_info::Local| {
            matches!(info[local.ty].kind, TypeKind::Array { .. } | TypeKind::Struct { .. })
        };
        let locals = unit.debug.iter().flat_map(|function| &function.locals).filter(is_aggregate);
        let places = locals
            .flat_map(|local| local.places.iter().map(|(_, place)| (*place, info[local.ty].size)));
        let object = |(place, size): (_, u32)| match place {
            debug_info::Place::Stack(at) if size > 0 => Some(at..at.saturating_add_unsigned(size)),
            _ => None,
        };
        places.filter_map(object).collect()
    }
}
