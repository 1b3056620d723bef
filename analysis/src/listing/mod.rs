//! Code as text, with labels, names, strings, fields and source lines.

mod fields;
mod instruction;
mod microcode;
mod types;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Flow, flow};
use twinstep_formats::{DebugInfo, demangle};

use self::fields::Fields;
pub use self::microcode::Microcode;
use self::types::Types;
use crate::code::{Code, RA, system_call_number};
use crate::{Access, ControlFlow, Function, Names, Place, Processor, Reference};

/// Where remarks start, from the start of an instruction's text.
const REMARK_COLUMN: usize = 34;
/// How far after a LUI its value may go to the FPU.
const FLOAT_REACH: u32 = 8;
const LIKELY_FLOATS: Range<f32> = 1e-12..1e12;

pub struct Lister<'a> {
    names: &'a Names<'a>,
    types: Types<'a>,
    system_call_name: fn(u32) -> Option<&'static str>,
}

impl<'a> Lister<'a> {
    pub fn new(
        names: &'a Names<'a>,
        debug_info: &'a DebugInfo,
        system_call_name: fn(u32) -> Option<&'static str>,
    ) -> Self {
        Self { names, types: Types::new(debug_info), system_call_name }
    }

    /// `count` instructions from `place`, or else those up to its function's end. `None` if the
    /// program has no word there.
    pub fn listing(&self, place: Place, count: Option<u32>) -> Option<String> {
        let analysis = self.names.analysis;
        let end = match count {
            Some(count) => place.address.saturating_add(count.saturating_mul(4)),
            None => analysis.function_from(place)?.range().end,
        };
        let wanted = Code::of(analysis.program().module(place.overlay), place.address..end);
        let (mut text, mut address) = (String::new(), place.address);
        while wanted.contains(address) {
            let here = Place { address, ..place };
            let between = || {
                let end = analysis.next_function(here).map_or(end, |it| it.address.min(end));
                Function { name: None, address, size: end - address, overlay: place.overlay }
            };
            let function = analysis.containing(here).cloned().unwrap_or_else(between);
            let shown = address..function.range().end.min(wanted.end());
            address = shown.end;
            self.write_function(&function, shown, &mut text);
        }
        (!text.is_empty()).then_some(text)
    }

    fn write_function(&self, function: &Function, shown: Range<u32>, text: &mut String) {
        let analysis = self.names.analysis;
        let (processor, module) =
            (analysis.program().processor, analysis.program().module(function.overlay));
        let (code, flow) = (Code::of(module, function.range()), analysis.control_flow(function));
        let fields =
            Fields { types: &self.types, code, flow: &flow, overlay: module.id, processor };
        let fields = if self.types.info.is_empty() { FxHashMap::default() } else { fields.names() };
        let page = Page { lister: self, function, code, labels: labels(code, &flow), fields, flow };
        page.write(shown, text);
    }
}

/// By address, each target of a branch or a switch, with the cases that lead there.
fn labels(code: Code, control: &ControlFlow) -> BTreeMap<u32, Vec<usize>> {
    let mut labels = BTreeMap::<u32, Vec<usize>>::new();
    for pc in (code.start..code.end()).step_by(4) {
        if let Some(Flow::Branch { target, .. } | Flow::Jump(target)) =
            code.word(pc).map(|word| flow(word, pc))
        {
            labels.entry(target).or_default();
        }
    }
    for (case, &target) in control.jump_tables.iter().flat_map(|it| it.targets.iter().enumerate()) {
        labels.entry(target).or_default().push(case);
    }
    labels.retain(|&target, _| code.contains(target));
    labels
}

/// One function's listing.
struct Page<'a> {
    lister: &'a Lister<'a>,
    function: &'a Function,
    code: Code<'a>,
    flow: ControlFlow,
    labels: BTreeMap<u32, Vec<usize>>,
    fields: FxHashMap<u32, String>,
}

impl Page<'_> {
    fn write(&self, shown: Range<u32>, text: &mut String) {
        let Lister { names, types, .. } = self.lister;
        let (program, overlay) = (names.analysis.program(), self.function.overlay);
        let is_padding = self.code.skip_padding(self.code.start) == self.code.end();
        if text.is_empty() || !is_padding {
            _ = writeln!(text, "{}{}", if text.is_empty() { "" } else { "\n" }, self.heading());
        }
        let label = |target: u32| {
            let is_local = self.labels.contains_key(&target) && target != self.code.start;
            is_local
                .then(|| format!(".L{target:08x}"))
                .or_else(|| names.of_address(target, overlay))
        };
        let mut last_line = None;
        for (pc, word) in shown.step_by(4).filter_map(|pc| Some((pc, self.code.word(pc)?))) {
            match self.labels.get(&pc).filter(|_| pc != self.code.start).map(Vec::as_slice) {
                Some([]) => _ = writeln!(text, ".L{pc:08x}:"),
                Some(cases) => _ = writeln!(text, ".L{pc:08x}:  ; case {}", runs(cases)),
                None => {}
            }
            let line = types.info.line_at(pc, program.module(overlay).id);
            if let Some(line) = line.filter(|_| line != last_line) {
                _ = writeln!(text, "  ; {}:{}", line.file, line.number);
            }
            last_line = line;
            let is_slot =
                self.code.instruction(pc.wrapping_sub(4)).is_some_and(Instruction::is_branch);
            let indent = if is_slot { " " } else { "" };
            let body = format!("{indent}{}", instruction::text(program.processor, word, pc, label));
            _ = match self.remark(Instruction::decode(word), pc) {
                Some(remark) => {
                    writeln!(text, "  {pc:08x}  {word:08x}  {body:REMARK_COLUMN$} ; {remark}")
                }
                None => writeln!(text, "  {pc:08x}  {word:08x}  {body}"),
            };
        }
    }

    fn heading(&self) -> String {
        let (names, place) = (self.lister.names, self.function.place());
        let Some(function) = names.analysis.function_at(place) else {
            let name = names.of_place(place).map(|name| format!(" in {name}")).unwrap_or_default();
            return format!("{}:  ; no function is known here{name}", names.spell(place));
        };
        let name = names.analysis.name_of(function);
        let ending = if self.flow.returns { "" } else { ", never returns" };
        let name = demangle(&name).unwrap_or(name);
        format!("{name}:  ; {}, {} bytes{ending}", names.spell(place), function.size)
    }

    fn remark(&self, i: Instruction, pc: u32) -> Option<String> {
        if let Ok(index) = self.flow.references.binary_search_by_key(&pc, |it| it.at) {
            return self.reference(self.flow.references[index], i).or_else(|| self.float(i, pc));
        }
        if let Some(table) = self.flow.jump_table(pc) {
            return Some(format!("switch: {} cases at {:#010x}", table.targets.len(), table.table));
        }
        if let Some(field) = self.fields.get(&pc) {
            return Some(field.clone());
        }
        let tail_call = self.flow.tail_calls.binary_search_by_key(&pc, |it| it.at).is_ok();
        match flow(i.word, pc) {
            Flow::Next
                if tail_call
                    && self.lister.names.analysis.function_at(self.function.place()).is_some() =>
            {
                Some("runs on into what follows".into())
            }
            Flow::Next if i.op == Op::Syscall => self.system_call(self.code, pc).map(String::from),
            Flow::Next => self.float(i, pc),
            Flow::Call(target) => self.callee(target),
            Flow::JumpRegister(RA) => None,
            Flow::JumpRegister(_) if tail_call => Some("to an unknown address".into()),
            Flow::Jump(target) if tail_call => Some(
                self.callee(target).map_or("tail call".into(), |it| format!("tail call; {it}")),
            ),
            _ => tail_call.then(|| "tail call".into()),
        }
    }

    fn reference(&self, reference: Reference, i: Instruction) -> Option<String> {
        let Lister { names, types, .. } = self.lister;
        let (program, overlay, target) =
            (names.analysis.program(), self.function.overlay, reference.target);
        let access = (reference.access != Access::Address).then_some(i);
        if access.is_none() && !names.analysis.is_address(target) {
            let number = || format!("{target:#x} = {}", target as i32);
            return self.float(i, reference.at).or_else(|| (!reference.is_indexed).then(number));
        }
        let typed = types.global_part(target, program.module(overlay).id, access);
        let name = typed.map(|part| part.path).or_else(|| names.of_address(target, overlay));
        let mut remark = name.unwrap_or_else(|| format!("{target:#010x}"));
        if reference.is_indexed {
            remark += ", indexed";
        } else if access.is_none() {
            remark.extend(names.string_at(target, overlay).map(|string| format!(" {string}")));
        } else if let (Op::Lwc1, Some(bits)) = (i.op, program.word(target, overlay)) {
            // An integer also goes to the FPU this way, to be converted.
            let value = f32::from_bits(bits);
            remark.extend(
                LIKELY_FLOATS.contains(&value.abs()).then(|| format!(", {value:?} in the file")),
            );
        }
        Some(remark)
    }

    /// The value of a constant that is finished here and goes to the FPU.
    fn float(&self, i: Instruction, pc: u32) -> Option<String> {
        let built = self.flow.references.binary_search_by_key(&pc, |it| it.at).ok();
        let bits = match i.op {
            Op::Lui => i.word << 16,
            _ => self.flow.references[built?].target,
        };
        let later = (1..=FLOAT_REACH).map_while(|step| self.code.instruction(pc + 4 * step));
        let mut uses =
            later.filter(|it| it.gprs_read() >> i.rt() & 1 != 0 || it.gpr_written() == i.rt());
        (uses.next()?.op == Op::Mtc1).then(|| format!("{:?}", f32::from_bits(bits)))
    }

    fn system_call(&self, code: Code, pc: u32) -> Option<&'static str> {
        let is_ee = self.lister.names.analysis.program().processor != Processor::Iop;
        (self.lister.system_call_name)(
            system_call_number(code, pc).filter(|_| is_ee)?.unsigned_abs(),
        )
    }

    /// What is worth knowing of the function at `target` that its name may not say.
    fn callee(&self, target: u32) -> Option<String> {
        let analysis = self.lister.names.analysis;
        let [place] = analysis.places(target, self.function.overlay)[..] else { return None };
        let callee = analysis.function_at(place)?;
        let code = Code::of(analysis.program().module(place.overlay), callee.range());
        let is_stub = callee.name.is_none() && callee.size <= 16;
        let stub = is_stub.then(|| self.system_call(code, target.wrapping_add(4))).flatten();
        let stub = stub.map(|name| format!("system call {name}"));
        stub.or_else(|| analysis.never_returns(place).then(|| "never returns".into()))
    }
}

/// `0-2, 7` for 0, 1, 2 and 7.
fn runs(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}
