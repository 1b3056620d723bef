//! Where an instruction sends control.

use super::{Cost, Instruction, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Equal,
    NotEqual,
    Negative,
    NotNegative,
    Positive,
    NotPositive,
    /// The coprocessor's condition line has this level.
    Coprocessor(u8, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Fixed(u32),
    /// The address in `rs`.
    Register,
}

#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub condition: Condition,
    pub target: Target,
    /// The delay slot runs only if the branch is taken.
    pub likely: bool,
    /// The register that gets the return address; 0 for none.
    pub link: usize,
}

impl Instruction {
    #[inline(always)]
    pub fn is_branch(self) -> bool {
        matches!(self.row().cost, Cost::Branch | Cost::FloatBranch | Cost::JumpRegister)
    }

    #[inline(always)]
    pub fn branch(self, pc: u32) -> Option<Branch> {
        use Condition::{
            Always, Coprocessor, Equal, Negative, NotEqual, NotNegative, NotPositive, Positive,
        };
        let slot = pc.wrapping_add(4);
        let relative = Target::Fixed(slot.wrapping_add_signed(self.signed() << 2));
        let absolute = Target::Fixed(slot & 0xf000_0000 | self.word << 2 & 0x0fff_fffc);
        let equal = if self.rs() == self.rt() { Always } else { Equal };
        let not_negative = if self.rs() == 0 { Always } else { NotNegative };
        let line = Coprocessor((self.word >> 26 & 3) as u8, self.rt() & 1 != 0);
        let (condition, target, likely, link) = match self.op {
            Op::J => (Always, absolute, false, 0),
            Op::Jal => (Always, absolute, false, 31),
            Op::Jr => (Always, Target::Register, false, 0),
            Op::Jalr => (Always, Target::Register, false, self.rd()),
            Op::Beq => (equal, relative, false, 0),
            Op::Bne => (NotEqual, relative, false, 0),
            Op::Blez => (NotPositive, relative, false, 0),
            Op::Bgtz => (Positive, relative, false, 0),
            Op::Bltz => (Negative, relative, false, 0),
            Op::Bgez => (not_negative, relative, false, 0),
            Op::Bltzal => (Negative, relative, false, 31),
            Op::Bgezal => (not_negative, relative, false, 31),
            Op::Beql => (equal, relative, true, 0),
            Op::Bnel => (NotEqual, relative, true, 0),
            Op::Blezl => (NotPositive, relative, true, 0),
            Op::Bgtzl => (Positive, relative, true, 0),
            Op::Bltzl => (Negative, relative, true, 0),
            Op::Bgezl => (not_negative, relative, true, 0),
            Op::Bltzall => (Negative, relative, true, 31),
            Op::Bgezall => (not_negative, relative, true, 31),
            Op::Bc0f | Op::Bc0t | Op::Bc1f | Op::Bc1t | Op::Bc2f | Op::Bc2t => {
                (line, relative, false, 0)
            }
            Op::Bc0fl | Op::Bc0tl | Op::Bc1fl | Op::Bc1tl | Op::Bc2fl | Op::Bc2tl => {
                (line, relative, true, 0)
            }
            _ => return None,
        };
        Some(Branch { condition, target, likely, link })
    }
}

/// An instruction's effect on control, for tools that walk code. All but `Next` have a delay slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch {
        target: u32,
        likely: bool,
        always: bool,
    },
    Jump(u32),
    /// JAL, or a branch that links.
    Call(u32),
    JumpRegister(usize),
    CallRegister,
}

pub fn flow(word: u32, pc: u32) -> Flow {
    let instruction = Instruction::decode(word);
    let Some(Branch { condition, target, likely, link }) = instruction.branch(pc) else {
        return Flow::Next;
    };
    match target {
        Target::Register if link == 0 => Flow::JumpRegister(instruction.rs()),
        Target::Register => Flow::CallRegister,
        Target::Fixed(target) if link != 0 => Flow::Call(target),
        Target::Fixed(target) if instruction.op == Op::J => Flow::Jump(target),
        Target::Fixed(target) => {
            Flow::Branch { target, likely, always: condition == Condition::Always }
        }
    }
}
