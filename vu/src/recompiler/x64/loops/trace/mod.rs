//! Following one round of a span, to learn whether it is a counted loop and what it works out.

mod instructions;

use std::array::from_fn;
use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::super::emitter::vi_at;
use super::super::plan::{Cycle, Plan, Stream};
use super::super::vectors::host_lanes;
use super::formulas::Formulas;
use super::graph::{Node, Place, Round, Stored, Value};
use super::ymm::Binary;
use super::{Count, CountedLoop, Linear, Load, Store, fewest_worth_postponing};
use crate::FlagSet;
use crate::decode::{Condition, Lanes};
use crate::pipeline::FMAC_LATENCY;

const Q: Place = Place::word(vu!(regs.q));
const P: Place = Place::word(vu!(regs.p));
const NEXT_Q: Place = Place::word(vu!(pipeline.next_q));
const NEXT_P: Place = Place::word(vu!(pipeline.next_p));

/// The slots that hold the cycles before the round.
const AGES: usize = FMAC_LATENCY as usize;

/// A VI register as the round finds it, and a constant to add.
type Sum = (u8, u16);

/// A clip flag as its four judgements, the newest first. Apart, none depends on its earlier self.
type Judgements = [Value; 4];

/// Where the flags from `age + 1` cycles ago are.
fn flags_at(age: usize) -> i32 {
    let in_pipeline = vu!(pipeline.flags) + (age * size_of::<FlagSet>()) as i32;
    if age == AGES - 1 { vu!(regs.flags) } else { in_pipeline }
}

fn mac_place(age: usize) -> Place {
    Place::half(flags_at(age) + offset_of!(FlagSet, mac) as i32)
}

fn judgement_place(age: usize, number: usize) -> Place {
    Place { at: flags_at(age) + offset_of!(FlagSet, clip) as i32, shift: 6 * number as u8, bits: 6 }
}

/// The round's stores to one quadword.
struct Stores {
    address: Sum,
    fields: [Option<Value>; 4],
    last_cycle: u32,
}

#[derive(Default)]
struct Tracer {
    formulas: Formulas,
    /// The places that the round reads before it writes them.
    entries: Vec<(Place, Value)>,
    written: FxHashMap<Place, Value>,
    /// The newest clip flag, once the round has changed it.
    clip: Option<Judgements>,
    /// By slot, the values that wait in the pipeline.
    clips: FxHashMap<usize, Judgements>,
    macs: FxHashMap<usize, Value>,
    old_vi: FxHashMap<usize, Value>,
    /// Each address, and how many stores come before its last load.
    loads: Vec<(Sum, usize)>,
    stores: Vec<Stores>,
    branch: Option<(Condition, [Sum; 2])>,
    elapsed: u32,
}

pub(super) fn trace(plan: &Plan) -> Option<(CountedLoop, Round)> {
    // In a shorter one, flags would pass through a whole round.
    if plan.cycles.len() < AGES {
        return None;
    }
    let mut tracer = Tracer::default();
    for cycle in &plan.cycles {
        tracer.cycle(cycle)?;
    }
    let mut flags = Vec::new();
    for (age, slots) in plan.carried.iter().enumerate() {
        flags.push((mac_place(age), tracer.mac_in(slots.get(Stream::Mac)?)));
        let judgements = tracer.clip_in(slots.get(Stream::Clip)?);
        flags.extend((0..4).map(|number| (judgement_place(age, number), judgements[number])));
    }
    tracer.written.extend(flags);
    tracer.finish(plan)
}

impl Tracer {
    fn cycle(&mut self, cycle: &Cycle) -> Option<()> {
        if let Some(issue) = &cycle.issue {
            self.pair(issue, cycle.keep)?;
        }
        if cycle.tick.q_lands {
            self.copy(NEXT_Q, Q);
        }
        if cycle.tick.p_lands {
            self.copy(NEXT_P, P);
        }
        if let Some(slot) = cycle.keep.get(Stream::Clip) {
            let clip = self.newest_clip();
            self.clips.insert(slot, clip);
        }
        self.elapsed += 1;
        Some(())
    }

    fn read(&mut self, place: Place) -> Value {
        if let Some(&value) = self.written.get(&place) {
            return value;
        }
        let entry = (place, self.formulas.graph.add(Node::Entry(place)));
        if !self.entries.contains(&entry) {
            self.entries.push(entry);
        }
        entry.1
    }

    fn copy(&mut self, from: Place, to: Place) {
        let value = self.read(from);
        self.written.insert(to, value);
    }

    fn newest_clip(&mut self) -> Judgements {
        self.clip.unwrap_or_else(|| self.clip_in(0))
    }

    fn clip_in(&mut self, slot: usize) -> Judgements {
        let kept = self.clips.get(&slot).copied();
        kept.unwrap_or_else(|| from_fn(|number| self.read(judgement_place(slot, number))))
    }

    fn mac_in(&mut self, slot: usize) -> Value {
        self.macs.get(&slot).copied().unwrap_or_else(|| self.read(mac_place(slot)))
    }

    /// A 16-bit sum. Constants are gathered, so that [`Self::as_sum`] sees through them.
    fn plus(&mut self, value: Value, constant: u16) -> Value {
        let graph = &mut self.formulas.graph;
        match graph.nodes[value.0] {
            _ if constant == 0 => value,
            Node::Constant(word) => graph.constant(constant.wrapping_add(word as u16).into()),
            Node::Binary(Binary::AddHalves, a, b) if let Some(word) = graph.as_constant(b) => {
                self.plus(a, constant.wrapping_add(word as u16))
            }
            _ => graph.with_constant(Binary::AddHalves, value, constant.into()),
        }
    }

    fn as_sum(&self, value: Value) -> Option<Sum> {
        let graph = &self.formulas.graph;
        match graph.nodes[value.0] {
            Node::Constant(word) => Some((0, word as u16)),
            Node::Entry(place) => Some(((1..16).find(|&n| place == Place::half(vi_at(n)))?, 0)),
            Node::Binary(Binary::AddHalves, a, b) => {
                let (register, offset) = self.as_sum(a)?;
                Some((register, offset.wrapping_add(graph.as_constant(b)? as u16)))
            }
            _ => None,
        }
    }

    fn load(&mut self, address: Sum) -> [Value; 4] {
        let load = self.loads.iter().position(|known| known.0 == address).unwrap_or_else(|| {
            self.loads.push((address, 0));
            self.loads.len() - 1
        });
        self.loads[load].1 = self.stores.len();
        let quadwords = from_fn(|round| self.formulas.graph.add(Node::Quadwords { load, round }));
        self.formulas.transpose(quadwords)
    }

    /// It joins an earlier store to its quadword, if no store between them can reach that.
    fn store(&mut self, address: Sum, fields: [Option<Value>; 4]) {
        let is_elsewhere =
            |other: Sum| other.0 == address.0 && !(other.1 ^ address.1).is_multiple_of(1024);
        let last_cycle = self.elapsed;
        match self.stores.iter_mut().rfind(|other| !is_elsewhere(other.address)) {
            Some(earlier) if earlier.address == address => {
                let fields = from_fn(|lane| fields[lane].or(earlier.fields[lane]));
                *earlier = Stores { address, fields, last_cycle };
            }
            _ => self.stores.push(Stores { address, fields, last_cycle }),
        }
    }

    /// What the round leaves in a VI register.
    fn last_sum(&self, register: u8) -> Option<Sum> {
        let written = self.written.get(&Place::half(vi_at(register)));
        written.map_or(Some((register, 0)), |&value| self.as_sum(value))
    }

    /// A register that is set from another has the other's step.
    fn linear(&self, (register, offset): Sum) -> Option<Linear> {
        let mut leader = register;
        for _ in 0..16 {
            match self.last_sum(leader)? {
                (from, step) if from == leader => {
                    return Some(Linear { register, offset, step: step as i16 });
                }
                (from, _) => leader = from,
            }
        }
        None
    }

    fn count(&self, plan: &Plan) -> Option<Count> {
        let (condition, [left, right]) = self.branch?;
        let sides = [self.linear(left)?, self.linear(right)?];
        let mut count = Count { sides, bias: 0, fewest: fewest_worth_postponing(plan) };
        count.bias = match (condition, count.step().signum()) {
            (Condition::NotEqual, -1 | 1)
            | (Condition::Positive, -1)
            | (Condition::Negative, 1) => 0,
            (Condition::NotNegative, -1) => 1,
            (Condition::NotPositive, 1) => -1,
            _ => return None,
        };
        Some(count)
    }

    fn finish(mut self, plan: &Plan) -> Option<(CountedLoop, Round)> {
        let mut counted = CountedLoop {
            cycles: self.elapsed.into(),
            pairs: plan.issues().count() as u64,
            count: self.count(plan)?,
            followers: Vec::new(),
            loads: Vec::new(),
            stores: Vec::new(),
        };
        for &(address, after_stores) in &self.loads {
            counted.loads.push(Load { address: self.linear(address)?, after_stores });
        }
        let mut stores = Vec::new();
        for Stores { address, fields, last_cycle } in std::mem::take(&mut self.stores) {
            let address = self.linear(address)?;
            counted.stores.push(Store { address, cycle: last_cycle });
            stores.extend(self.stored(address, fields));
        }

        let (mut changes, mut carried, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        for &(place, entry) in &self.entries {
            let Some(&last) = self.written.get(&place).filter(|&&it| it != entry) else { continue };
            let own = self.as_sum(entry).and_then(|sum| self.linear(sum));
            if let Some(Linear { register, step, .. }) = own {
                let (leader, offset) = self.last_sum(register)?;
                if leader != register {
                    let start = self.linear((leader, offset.wrapping_sub(step as u16)))?;
                    counted.followers.push((register, start));
                }
                counters.push((place, step));
                changes.push((entry, Node::Counter(place, step)));
            } else {
                carried.push((place, self.formulas.graph.add(Node::Output(last))));
                changes.push((entry, Node::Carried(place, last)));
            }
        }
        let mut graph = self.formulas.graph;
        for (entry, node) in changes {
            graph.nodes[entry.0] = node;
        }
        let loads = counted.loads.iter().map(|load| load.address).collect();
        Some((counted, Round { graph, loads, stores, carried, counters }))
    }

    /// `None` for a store of no field.
    fn stored(&mut self, address: Linear, fields: [Option<Value>; 4]) -> Option<Stored> {
        let any = fields.into_iter().flatten().next()?;
        let lanes = fields.iter().fold(0, |lanes, field| lanes << 1 | u8::from(field.is_some()));
        let quadwords = self.formulas.transpose(fields.map(|field| field.unwrap_or(any)));
        let quadwords = quadwords.map(|value| self.formulas.graph.add(Node::Output(value)));
        Some(Stored { address, lanes: host_lanes(Lanes(lanes)), quadwords })
    }
}
