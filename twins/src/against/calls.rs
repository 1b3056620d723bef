//! The calls that each side makes in one case, and how the two lists differ.

use std::sync::Arc;

use twinstep_bios::ee::INJECTED_STACK;
use twinstep_ee::{Core, Registers};
use twinstep_pack::__private::Layout;

use super::callees::{Callee, Callees};
use super::linking::text;
use super::products::Products;
use super::signature::{self, Argument};
use super::summary::{FLOAT_RESULT, INTEGER_RESULT};
use super::{OWN_DATA, Rebuilt};
use crate::abi::{self, Frame, SP, Slot, V0};
use crate::cases::ground::{FUNCTIONS, LOGGED_ARGUMENTS};
use crate::check::difference::Difference;
use crate::check::places::WORD;
use crate::memory::{Journal, Span};
use crate::program::image::Image;
use crate::program::operands::{self, RegisterSet};
use crate::twin::stack::Stack;

pub const ORIGINAL: usize = 0;
pub const TWIN: usize = 1;
/// Later calls count only by their effects.
const MOST_CALLS: usize = 20_000;
/// How much of a local is compared.
const LOCAL_WORDS: usize = 64;
/// Stack that no frame is using holds this, so that a local which neither side has set reads alike.
const UNSET: u32 = 0x3f5a_5a5a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// At no callee, or inside one.
    Other,
    Call(usize),
    /// At a callee that is followed.
    Inlined,
    /// At a callee that never returns, which ends the case.
    Final,
}

struct Call {
    callee: usize,
    is_followed: bool,
    is_stubbed: bool,
    /// Its arguments, and then, if it is open, every register that can hold one.
    values: Vec<u64>,
    /// The registers that its caller has set for it.
    set: RegisterSet,
    locals: Vec<Local>,
}

/// What an argument points to in the caller's frame.
struct Local {
    argument: usize,
    address: u32,
    words: Vec<u32>,
    /// A bit for each word: whether the callee has read it before writing it, and has written it.
    read: u64,
    written: u64,
}

#[derive(Default)]
struct Log {
    calls: Vec<Call>,
    /// Where the last call returns to, while it runs.
    inside: Option<Frame>,
    is_full: bool,
}

/// A way of running a callee under which a difference may go away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    Follow(usize),
    Run(usize),
}

pub struct Calls {
    pub callees: Callees,
    pub products: Products,
    /// For each of the build's instructions, whether its condition has failed and has held in this case.
    pub own_ways: Vec<bool>,
    pub remedy: Option<Remedy>,
    /// A callee has given one of its locals to a made-up function, which fills none. What the callee then
    /// reads there depends on where its caller's frame ends, and so differs between the sides.
    pub has_unset_local: bool,
    logs: [Log; 2],
    registers: Vec<Argument>,
}

impl Calls {
    pub fn new(image: Arc<Image>, rebuilt: &Arc<Rebuilt>) -> Self {
        let (own_ways, registers) =
            (vec![false; rebuilt.way_count()], signature::registers().collect());
        let (products, logs) = Default::default();
        Self {
            callees: Callees::new(image, rebuilt),
            has_unset_local: false,
            products,
            own_ways,
            remedy: None,
            logs,
            registers,
        }
    }

    pub fn begin(&mut self) {
        for log in &mut self.logs {
            log.calls.clear();
            (log.inside, log.is_full) = (None, false);
        }
        self.own_ways.fill(false);
        (self.remedy, self.has_unset_local) = (None, false);
    }

    /// Whether [`Self::arrive`] has anything to do for the original at pc.
    #[inline]
    pub fn stops(&self, pc: u32) -> bool {
        self.logs[ORIGINAL].inside.map_or_else(
            || self.callees.find(pc).is_some(),
            |back| back.pc == pc || FUNCTIONS.contains(&pc),
        )
    }

    /// Whether the original is in a callee whose very code the twin runs too.
    #[inline]
    pub fn is_in_shared_callee(&self) -> bool {
        let log = &self.logs[ORIGINAL];
        let is_shared = |call: &Call| {
            let callee = &self.callees.all[call.callee];
            !(callee.is_pure && callee.may_be_inlined)
        };
        log.inside.is_some() && log.calls.last().is_some_and(is_shared)
    }

    fn arguments<'a>(&'a self, callee: &'a Callee) -> impl Iterator<Item = &'a Argument> {
        callee.arguments.iter().chain(self.registers.iter().filter(|_| callee.is_open))
    }

    /// Takes the end of one side's jump.
    pub fn arrive(&mut self, side: usize, core: &Core, entry_sp: u32, is_stubbed: bool) -> Arrival {
        let here = Frame::here(&core.regs);
        if let Some(back) = self.logs[side].inside {
            let is_local =
                |n| (here.sp..back.sp).contains(&abi::address_in(&core.regs, abi::A0 + n));
            self.has_unset_local |=
                FUNCTIONS.contains(&here.pc) && (0..LOGGED_ARGUMENTS as usize).any(is_local);
            self.logs[side].inside = (back != here).then_some(back);
            return Arrival::Other;
        }
        let Some(index) = self.callees.find(here.pc) else { return Arrival::Other };
        let (callee, rebuilt) = (&self.callees.all[index], &self.callees.rebuilt);
        let is_followed = callee.is_followed && !is_stubbed;
        let arguments = self.arguments(callee).filter(|_| !is_followed);
        let values: Vec<_> = arguments.map(|it| it.layout.extend(it.slot.get(core))).collect();
        let local = |(argument, (value, it)): (usize, (&u64, &Argument))| {
            let address = *value as u32;
            let is_local =
                (here.sp..entry_sp).contains(&address) && !matches!(it.slot, Slot::Fpr(_));
            let len = entry_sp.wrapping_sub(address).min(4 * LOCAL_WORDS as u32);
            let bytes = Span::locate(core, address, len).filter(|_| is_local)?.bytes(core);
            let words = crate::program::code::words(bytes).collect();
            Some(Local { argument, address, words, read: 0, written: 0 })
        };
        let locals =
            values.iter().zip(self.arguments(callee)).enumerate().filter_map(local).collect();
        let word_at = |pc| rebuilt.word_at(core, pc);
        let set = if callee.is_open && !is_followed {
            operands::set_for_call(core.came_from(), word_at)
        } else {
            0
        };
        let log = &mut self.logs[side];
        log.is_full |= log.calls.len() == MOST_CALLS;
        if !log.is_full {
            log.calls.push(Call { callee: index, is_followed, is_stubbed, values, set, locals });
        }
        log.inside = (!is_followed).then(|| Frame::of_caller(&core.regs));
        match callee {
            _ if is_followed => Arrival::Inlined,
            Callee { never_returns: true, .. } => Arrival::Final,
            _ => Arrival::Call(index),
        }
    }

    pub fn leave(&mut self, side: usize) {
        self.logs[side].inside = None;
    }

    /// Takes one of the original's loads or stores, which shows what of a local its callee reads.
    #[inline]
    pub fn access(&mut self, span: Span, is_store: bool) {
        let log = &mut self.logs[ORIGINAL];
        let Some(call) = log.calls.last_mut().filter(|_| log.inside.is_some() && !log.is_full)
        else {
            return;
        };
        let nearest = call.locals.iter().map(|it| it.address).filter(|&it| it <= span.start).max();
        for local in call.locals.iter_mut().filter(|it| Some(it.address) == nearest) {
            let offset = span.start - local.address;
            // Part of a word says nothing of the rest.
            if (offset as usize) < 4 * local.words.len()
                && (is_store || span.len >= 4)
                && offset.is_multiple_of(4)
            {
                let words = ((1 << span.len.div_ceil(4)) - 1) << (offset / 4);
                local.read |= if is_store { 0 } else { words & !local.written };
                local.written |= if is_store { words } else { 0 };
            }
        }
    }

    /// After a stub has answered the original: puts back a result register that the callee itself
    /// leaves alone, as the original's compiler may know.
    pub fn keep_registers(&self, callee: usize, before: (u128, u32), regs: &mut Registers) {
        let writes = self.callees.all[callee].writes;
        regs.gpr[V0] = if writes & INTEGER_RESULT == 0 { before.0 } else { regs.gpr[V0] };
        regs.fpr[0] = if writes & FLOAT_RESULT == 0 { before.1 } else { regs.fpr[0] };
    }

    /// The first difference between the two lists, and sets [`Self::remedy`]. Unless the twin
    /// `has_ended`, its list may be short for another reason.
    pub fn compare(&mut self, core: &Core, image: &Image, has_ended: bool) -> Option<Difference> {
        let is_whole = has_ended && self.logs.iter().all(|log| !log.is_full);
        let all = &self.callees.all;
        let ordered = |side: usize| {
            self.logs[side].calls.iter().filter(|it| !it.is_followed && !all[it.callee].is_pure)
        };
        let (mut originals, mut twins, mut found) = (ordered(ORIGINAL), ordered(TWIN), None);
        for number in 1.. {
            let (a, b) = (originals.next(), twins.next());
            found = match (a, b) {
                (None, None) => break,
                (Some(a), Some(b)) if a.callee == b.callee => {
                    self.differing_argument(core, image, &format!("call {number}"), a, b)
                }
                _ if self.logs.iter().any(|log| log.is_full) && (a.is_none() || b.is_none()) => {
                    break;
                }
                _ => {
                    let name = |call: Option<&Call>| {
                        call.map_or("no call".into(), |it| all[it.callee].name.clone())
                    };
                    let difference = Difference::new(format!("call {number}"), name(a), name(b));
                    let is_told = is_whole || a.is_some() && b.is_some();
                    let remedy = [(ORIGINAL, a), (TWIN, b)]
                        .into_iter()
                        .find_map(|(side, call)| self.inlined(side, call?));
                    Some((is_told.then_some(difference), remedy))
                }
            };
            if let Some((_, remedy)) = &mut found {
                // One of its calls may be inlined, and another not.
                *remedy = remedy.or_else(|| {
                    [(ORIGINAL, a), (TWIN, b)]
                        .into_iter()
                        .find_map(|(side, call)| self.inlined(side, call?))
                });
                break;
            }
        }
        let (difference, remedy) = found.unwrap_or_else(|| {
            (is_whole.then(|| self.differing_pure_call(core, image)).flatten(), None)
        });
        // A stub does not fill a local in, so no later difference is to be trusted.
        let needs_running = |call: &&Call| {
            call.is_stubbed && !all[call.callee].must_run && self.has_private_pointer(call)
        };
        let to_run = self.logs.iter().flat_map(|log| &log.calls).find(needs_running);
        let to_run = to_run.map(|call| call.callee).or_else(|| self.reordered_stub());
        self.remedy = to_run.map(Remedy::Run).or(remedy);
        difference
    }

    /// A pure function whose stub has not had the same calls from both sides. It answers in turn, so
    /// they may have had different results for the same arguments.
    fn reordered_stub(&self) -> Option<usize> {
        let pure = self.callees.all.iter().enumerate().filter(|(_, it)| it.is_pure && !it.must_run);
        pure.map(|(index, callee)| (index, callee.arguments.len()))
            .find(|&(index, count)| {
                let calls = |side: usize| {
                    let own = self.logs[side]
                        .calls
                        .iter()
                        .filter(move |it| it.callee == index && it.is_stubbed);
                    own.map(move |it| &it.values[..count])
                };
                !calls(ORIGINAL).eq(calls(TWIN))
            })
            .map(|(index, _)| index)
    }

    fn has_private_pointer(&self, call: &Call) -> bool {
        let callee = &self.callees.all[call.callee];
        let arguments = self.arguments(callee).enumerate();
        let mut passed = arguments.filter(|(index, it)| {
            *index < callee.arguments.len() || call.set & signature::set_of(it.slot) != 0
        });
        passed.any(|(index, _)| {
            call.locals.iter().any(|it| it.argument == index)
                || call.values.get(index).is_some_and(|&it| OWN_DATA.contains(&(it as u32)))
        })
    }

    /// The remedy for a call that the other side may have inlined, since it makes fewer of them.
    fn inlined(&self, side: usize, call: &Call) -> Option<Remedy> {
        let count = |side: usize| {
            self.logs[side].calls.iter().filter(|it| it.callee == call.callee).count()
        };
        let callee = &self.callees.all[call.callee];
        (callee.may_be_inlined && !callee.is_followed && count(side) > count(1 - side))
            .then_some(Remedy::Follow(call.callee))
    }

    fn differing_argument(
        &self,
        core: &Core,
        image: &Image,
        call: &str,
        a: &Call,
        b: &Call,
    ) -> Option<(Option<Difference>, Option<Remedy>)> {
        let callee = &self.callees.all[a.callee];
        let found = self.arguments(callee).enumerate().find_map(|(index, argument)| {
            let is_passed = index < callee.arguments.len()
                || a.set & b.set & signature::set_of(argument.slot) != 0
                    && callee.arguments.iter().all(|it| it.slot != argument.slot);
            let place = || format!("{call} ({}): {}", callee.name, argument.name);
            let values = [a.values[index], b.values[index]];
            match [a, b].map(|call| call.locals.iter().find(|it| it.argument == index)) {
                _ if !is_passed => None,
                [None, None] => {
                    differing_value(core, image, place, argument.layout, values, a.is_stubbed)
                }
                [Some(own), other] => {
                    let read = if a.is_stubbed { 1 } else { own.read };
                    let theirs = |word: usize| match other {
                        Some(other) => other.words.get(word).copied(),
                        None => word_at(core, values[1], word),
                    };
                    // The twin may pass a constant of its own, but no variable, in place of a local.
                    if other.is_none()
                        && !OWN_DATA.contains(&(values[1] as u32))
                        && image.initial_bytes(core, values[1] as u32).is_none()
                    {
                        return Some(Difference::new(
                            place(),
                            "a local".into(),
                            WORD.show(values[1]),
                        ));
                    }
                    own.words.iter().enumerate().filter(|(word, _)| read >> word & 1 != 0).find_map(
                        |(word, &own)| {
                            let other =
                                theirs(word).filter(|&other| own != UNSET && other != UNSET)?;
                            let is_local = |value: u32| value.abs_diff(values[0] as u32) < 0x4000;
                            let (own, other) = (own != other
                                && !(is_local(own) && is_local(other)))
                            .then_some((own, other))?;
                            Some(Difference::new(
                                format!("{}[{word}]", place()),
                                show_word(own),
                                show_word(other),
                            ))
                        },
                    )
                }
                [None, Some(_)] => {
                    let is_constant = image.initial_bytes(core, values[0] as u32).is_some();
                    (!is_constant)
                        .then(|| Difference::new(place(), WORD.show(values[0]), "a local".into()))
                }
            }
        });
        found.map(|difference| (Some(difference), None))
    }

    /// A pure function's calls may be moved, merged or inlined. They differ if each side makes one
    /// that the other does not.
    fn differing_pure_call(&self, core: &Core, image: &Image) -> Option<Difference> {
        const MOST_COMPARED: usize = 64;
        let pure = self
            .callees
            .all
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_pure && !it.name.starts_with("__"));
        pure.into_iter().find_map(|(index, callee)| {
            let calls = |side: usize| {
                self.logs[side].calls.iter().filter(move |it| it.callee == index && !it.is_followed)
            };
            if [ORIGINAL, TWIN].into_iter().any(|side| calls(side).count() > MOST_COMPARED) {
                return None;
            }
            let differ = |a: &Call, b: &Call| {
                // A sum's or a product's operands may come in either order.
                let is_commuted =
                    callee.arguments.len() == 2 && a.values[..2] == [b.values[1], b.values[0]];
                self.differing_argument(core, image, "a call", a, b).filter(|_| !is_commuted)?.0
            };
            let a = calls(ORIGINAL).find(|a| calls(TWIN).all(|b| differ(a, b).is_some()))?;
            let b = calls(TWIN).find(|b| calls(ORIGINAL).all(|a| differ(a, b).is_some()))?;
            differ(a, b)
        })
    }

    /// Returns whether there was one.
    pub fn apply_remedy(&mut self) -> bool {
        match self.remedy.take() {
            Some(Remedy::Follow(index)) => self.callees.follow(index),
            Some(Remedy::Run(index)) => self.callees.all[index].must_run = true,
            None => return false,
        }
        true
    }

    /// Takes a case on which the two have agreed.
    pub fn note_agreement(&mut self) {
        for call in &self.logs[ORIGINAL].calls {
            let callee = &mut self.callees.all[call.callee];
            callee.was_stubbed |= call.is_stubbed;
            callee.has_run |= !call.is_stubbed;
        }
    }

    /// What a reader of the verdict should know, and why it is no pass. `taken` has the build's own ways.
    pub fn notes_and_gaps(&self, taken: &[bool]) -> (Vec<String>, Vec<String>) {
        let ((mut notes, gaps), rebuilt) = (self.callees.notes_and_gaps(), &self.callees.rebuilt);
        let swapped = self.products.ever_swapped.iter().min().and_then(|&pc| rebuilt.describe(pc));
        notes.extend(swapped.map(|first| {
let count = self.products.ever_swapped.len();
format!("the operands of {count} of its products, as at {first}, were swapped to match the original's; in play the last bit can differ")
}));
        notes.extend(rebuilt.missed_ways(taken));
        (notes, gaps)
    }

    /// For a case on which the two differ: a call that one side lacks, and that has been taken for
    /// inlined with nothing to show for it. The flag says that other files can call the function too.
    pub fn unproven_inlining(&self) -> Option<(Difference, bool)> {
        [ORIGINAL, TWIN].into_iter().find_map(|side| {
            let calls =
                self.logs[side].calls.iter().filter(|it| !self.callees.all[it.callee].is_pure);
            let count = |side: usize, callee| {
                self.logs[side].calls.iter().filter(|it| it.callee == callee).count()
            };
            let is_it = |call: &Call| {
                call.is_followed
                    && !self.callees.all[call.callee].has_acted
                    && count(side, call.callee) > count(1 - side, call.callee)
            };
            let callee = &self.callees.all[calls.take(256).find(|it| is_it(it))?.callee];
            let [a, b] = [ORIGINAL, TWIN].map(|side| {
                count(side, self.callees.find(callee.address).unwrap_or(0)).to_string()
            });
            Some((
                Difference::new(format!("calls of {}, unless it is inlined", callee.name), a, b),
                callee.is_global,
            ))
        })
    }
}

fn word_at(core: &Core, pointer: u64, word: usize) -> Option<u32> {
    crate::memory::read_number(core, (pointer as u32).wrapping_add(4 * word as u32), 4)
        .map(|it| it as u32)
}

/// A word of no known type, as a float too if it looks like one.
fn show_word(word: u32) -> String {
    match word >> 23 & 0xff {
        100..160 => format!("{:?}", twinstep_pack::F32::from_bits(word)),
        _ => WORD.show(word.into()),
    }
}

/// Two pointers to constants agree if the constants do.
fn differing_value(
    core: &Core,
    image: &Image,
    place: impl FnOnce() -> String,
    layout: &Layout,
    values: [u64; 2],
    is_stubbed: bool,
) -> Option<Difference> {
    if values[0] == values[1] {
        return None;
    }
    let [own, other] = values.map(|value| value as u32);
    let is_copy = OWN_DATA.contains(&other) && image.initial_bytes(core, own).is_some();
    let copied = Span::locate(core, other, OWN_DATA.end.wrapping_sub(other)).filter(|_| is_copy);
    let constants = [
        image.initial_bytes(core, own),
        copied.map(|it| it.bytes(core)).or_else(|| image.initial_bytes(core, other)),
    ];
    let is_named = |address| {
        image
            .containing(address, |it| image.is_loaded(core, it))
            .is_some_and(|it| it.symbol.size > 0)
    };
    let texts = constants
        .map(|bytes| text(bytes?).filter(|_| is_copy || !is_named(own) && !is_named(other)));
    match texts {
        [Some(a), Some(b)] if a.len().max(b.len()) > 4 || a.len() > 1 && b.len() > 1 => {
            let show = |text: &[u8]| format!("\"{}\"", text[..text.len() - 1].escape_ascii());
            (a != b).then(|| Difference::new(place(), show(a), show(b)))
        }
        _ if is_copy => {
            let (a, b) = word_at(core, values[0], 0)
                .zip(word_at(core, values[1], 0))
                .filter(|(a, b)| a != b && is_stubbed)?;
            Some(Difference::new(place() + "[0]", show_word(a), show_word(b)))
        }
        _ if values.iter().all(|&value| layout.size >= 4 && is_named(value as u32)) => {
            Some(Difference::new(place(), image.describe(core, own), image.describe(core, other)))
        }
        _ => Difference::between(place, layout, values[0], values[1]),
    }
}

impl Rebuilt {
    /// Puts in a private copy of the EE what every case needs.
    pub fn prepare_bench(&self, core: &mut Core) {
        self.place_data(core, &mut Journal::default(), &mut Vec::new());
        let stack = core.memory.ram_mut(INJECTED_STACK.start as usize..INJECTED_STACK.end as usize);
        stack.as_chunks_mut().0.fill(UNSET.to_le_bytes());
    }
}

/// Has `write` fill the stack that calls have used and left with [`UNSET`].
pub fn scrub_stack(core: &mut Core, stack: &Stack, mut write: impl FnMut(&mut Core, Span, &[u8])) {
    let (unset, sp) = ([UNSET; 4], abi::address_in(&core.regs, SP));
    let unset: &[u8] = bytemuck::bytes_of(&unset);
    let used = sp.checked_sub(stack.lowest).filter(|&len| len < 0x4000);
    let Some(used) = used.and_then(|len| Span::locate(core, stack.lowest, len & !15)) else {
        return;
    };
    for start in used.range().step_by(16) {
        let span = Span { start, len: 16 };
        if span.bytes(core) != unset {
            write(core, span, unset);
        }
    }
}
