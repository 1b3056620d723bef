//! One EE or IOP instruction as text, with the assembler's usual short forms.

use twinstep_ee::decode::{Cost, Instruction, Op};
use twinstep_ee::{Flow, GPR_NAMES, disassemble, flow};

use crate::Processor;

const RFE: u32 = 0x4200_0010;

/// `label` names the target of a branch, a jump or a call.
pub fn text(
    processor: Processor,
    word: u32,
    pc: u32,
    label: impl Fn(u32) -> Option<String>,
) -> String {
    let i = Instruction::decode(word);
    if processor == Processor::Iop && !is_r3000(i) {
        return if word == RFE { "rfe".into() } else { format!(".word {word:#010x}") };
    }
    let [rs, rt, rd] = [i.rs(), i.rt(), i.rd()].map(|register| GPR_NAMES[register]);
    let target = match flow(word, pc) {
        Flow::Branch { target, .. } | Flow::Jump(target) | Flow::Call(target) => Some(target),
        _ => None,
    };
    let number = target.map(|target| format!("{target:#010x}")).unwrap_or_default();
    let to = target.and_then(label).unwrap_or_else(|| number.clone());
    // On the EE, ADDU also cuts its result to 32 bits, so it is no plain move there.
    let copies =
        matches!(i.op, Op::Daddu | Op::Or) || i.op == Op::Addu && processor == Processor::Iop;
    match i.op {
        _ if copies && i.rt() == 0 => format!("move {rd}, {rs}"),
        _ if copies && i.rs() == 0 => format!("move {rd}, {rt}"),
        Op::Addiu | Op::Daddiu if i.rs() == 0 && i.rt() != 0 => format!("li {rt}, {}", i.signed()),
        Op::Ori if i.rs() == 0 => format!("li {rt}, {:#x}", i.unsigned()),
        Op::Beq if i.rs() == 0 && i.rt() == 0 => format!("b {to}"),
        Op::Beq if i.rt() == 0 => format!("beqz {rs}, {to}"),
        Op::Bne if i.rt() == 0 => format!("bnez {rs}, {to}"),
        Op::Beql if i.rt() == 0 => format!("beqzl {rs}, {to}"),
        Op::Bnel if i.rt() == 0 => format!("bnezl {rs}, {to}"),
        Op::Jalr if rd == "ra" => format!("jalr {rs}"),
        _ if i.row().cost == Cost::Multiply0 && i.rd() == 0 => {
            format!("{} {rs}, {rt}", i.row().name)
        }
        _ if target.is_some() => disassemble(word, pc).replace(&number, &to),
        _ => disassemble(word, pc),
    }
}

/// Whether the IOP has this instruction of the EE's: MIPS I, with no coprocessor but the first.
fn is_r3000(i: Instruction) -> bool {
    match i.word >> 26 {
        0x00 => {
            matches!(i.word & 63, 0x00 | 0x02..=0x04 | 0x06..=0x09 | 0x0c | 0x0d | 0x10..=0x13 | 0x18..=0x1b | 0x20..=0x27 | 0x2a | 0x2b)
        }
        0x01 => matches!(i.op, Op::Bltz | Op::Bgez | Op::Bltzal | Op::Bgezal),
        0x10 => matches!(i.op, Op::Mfc0 | Op::Mtc0),
        opcode => {
            matches!(opcode, 0x02..=0x0f | 0x20..=0x26 | 0x28..=0x2b | 0x2e) || i.op == Op::HostCall
        }
    }
}
