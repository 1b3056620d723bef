//! Lower instructions: memory, integers, flags, branches, the divider and the EFU.

use super::{Fields, Function, Lanes, function};
use crate::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Negative,
    Positive,
    NotPositive,
    NotNegative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Efu {
    Esadd, Ersadd, Eleng, Erleng, Eatanxy, Eatanxz, Esum, Esqrt, Ersqrt, Ercpr, Esin, Eatan, Eexp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum LowerOp {
    Lq, Lqi, Lqd, Sq, Sqi, Sqd, Ilw, Isw,
    Iadd, Isub, Iand, Ior, Iaddi, Isubi,
    Move, Mr32, Mfir, Mtir, Mfp,
    Fceq, Fcset, Fcand, Fcor, Fcget, Fseq, Fsset, Fsand, Fsor, Fmeq, Fmand, Fmor,
    /// B and BAL.
    Branch,
    /// JR and JALR.
    Jump,
    BranchIf(Condition),
    Div, Sqrt, Rsqrt, Waitq, Efu(Efu), Waitp,
    Rnext, Rget, Rinit, Rxor,
    Xtop, Xitop, Xgkick,
    /// The lower word under an I bit.
    Loi,
    Unknown,
}

/// One operand: how it is encoded and written, and whether it is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// ft, written in the `dest` fields.
    ToFt,
    /// fs, read in the `dest` fields.
    Fs,
    /// fs, read one field further on.
    FsRotated,
    /// fs, read in fixed fields.
    FsFixed(Lanes),
    /// The field of fs that `fsf` names.
    FsField,
    /// The field of ft that `ftf` names.
    FtField,
    ToId,
    ToIt,
    ToVi1,
    Is,
    It,
    /// `imm11(is)`.
    OffsetIs,
    /// `imm11(it)`.
    OffsetIt,
    /// `(is)`.
    AtIs,
    /// `(is++)` or `(--is)`.
    StepIs,
    /// `(it++)` or `(--it)`.
    StepIt,
    Imm5,
    Imm12,
    Imm15,
    Imm24,
    /// A signed count of pairs from the delay slot.
    Target,
    /// Q, P or R.
    Special(char),
}

#[derive(Clone, Copy, Debug)]
pub struct Lower {
    pub op: LowerOp,
    pub word: u32,
    /// The constant or offset, sign-extended where the instruction does that.
    pub immediate: u32,
    pub reads: [Fields; 2],
    pub writes: Fields,
    /// The integer registers read, in the order written. VI00 stands for none.
    pub reads_vi: [u8; 2],
    /// The integer register that holds a load's or store's address.
    pub base: u8,
    pub writes_vi: u8,
}

impl Lower {
    pub(super) const fn immediate(word: u32) -> Self {
        Self {
            op: LowerOp::Loi,
            word,
            immediate: 0,
            reads: [Fields::NONE; 2],
            writes: Fields::NONE,
            reads_vi: [0; 2],
            base: 0,
            writes_vi: 0,
        }
    }

    pub fn decode(unit: Unit, word: u32) -> Self {
        let (op, _, operands) = entry(word);
        let vu1_only =
            matches!(op, LowerOp::Efu(_) | LowerOp::Waitp | LowerOp::Mfp | LowerOp::Xgkick);
        if vu1_only && unit == Unit::Vu0 {
            return Self { op: LowerOp::Unknown, ..Self::immediate(word) };
        }
        let mut lower = Self { op, ..Self::immediate(word) };
        for &operand in operands {
            lower.apply(operand);
        }
        lower
    }

    fn apply(&mut self, operand: Operand) {
        let (word, dest) = (self.word, self.dest());
        let (fs, ft) = (self.fs(), self.ft());
        let (is, it) = (fs & 15, ft & 15);
        let signed_11 = ((word << 21) as i32 >> 21) as u32;
        match operand {
            Operand::ToFt => self.writes = Fields::new(ft, dest),
            Operand::Fs => self.reads[0] = Fields::new(fs, dest),
            Operand::FsRotated => {
                self.reads[0] = Fields::new(fs, Lanes(dest.0 >> 1 | dest.0 << 3 & 8));
            }
            Operand::FsFixed(lanes) => self.reads[0] = Fields::new(fs, lanes),
            Operand::FsField => self.reads[0] = Fields::new(fs, Lanes::only(self.fsf())),
            Operand::FtField => self.reads[1] = Fields::new(ft, Lanes::only(self.ftf())),
            Operand::ToId => self.writes_vi = (word >> 6 & 15) as u8,
            Operand::ToIt => self.writes_vi = it,
            Operand::ToVi1 => self.writes_vi = 1,
            Operand::Is => self.reads_vi[0] = is,
            Operand::It => self.reads_vi[1] = it,
            Operand::OffsetIs => {
                (self.reads_vi[0], self.base, self.immediate) = (is, is, signed_11);
            }
            Operand::OffsetIt => {
                (self.reads_vi[1], self.base, self.immediate) = (it, it, signed_11);
            }
            Operand::AtIs => (self.reads_vi[0], self.base) = (is, is),
            Operand::StepIs => (self.reads_vi[0], self.base, self.writes_vi) = (is, is, is),
            Operand::StepIt => (self.reads_vi[1], self.base, self.writes_vi) = (it, it, it),
            Operand::Imm5 => self.immediate = ((word << 21) as i32 >> 27) as u32,
            Operand::Imm12 => self.immediate = word >> 10 & 0x800 | word & 0x7ff,
            Operand::Imm15 => self.immediate = word >> 10 & 0x7800 | word & 0x7ff,
            Operand::Imm24 => self.immediate = word & 0xff_ffff,
            Operand::Target => self.immediate = signed_11,
            Operand::Special(_) => {}
        }
    }

    /// The mnemonic and operands.
    pub fn syntax(&self) -> (&'static str, &'static [Operand]) {
        let (_, name, operands) = entry(self.word);
        (name, operands)
    }

    #[inline]
    pub const fn dest(&self) -> Lanes {
        Lanes((self.word >> 21 & 15) as u8)
    }

    #[inline]
    pub const fn fs(&self) -> u8 {
        (self.word >> 11 & 31) as u8
    }

    #[inline]
    pub const fn ft(&self) -> u8 {
        (self.word >> 16 & 31) as u8
    }

    #[inline]
    pub const fn fsf(&self) -> usize {
        (self.word >> 21 & 3) as usize
    }

    #[inline]
    pub const fn ftf(&self) -> usize {
        (self.word >> 23 & 3) as usize
    }

    /// The lower half has no NOP of its own; a MOVE that writes nothing serves.
    #[inline]
    pub const fn is_nop(&self) -> bool {
        matches!(self.op, LowerOp::Move) && self.writes.is_none()
    }

    #[inline]
    pub const fn is_branch(&self) -> bool {
        matches!(self.op, LowerOp::Branch | LowerOp::Jump | LowerOp::BranchIf(_))
    }
}

#[allow(clippy::enum_glob_use, reason = "one line an opcode")]
fn entry(word: u32) -> (LowerOp, &'static str, &'static [Operand]) {
    use self::Efu::*;
    use Condition::*;
    use Function::{Extended, Plain};
    use LowerOp::*;
    use Operand::*;
    const P: Operand = Special('p');
    const Q: Operand = Special('q');
    const R: Operand = Special('r');
    const XYZ: Operand = FsFixed(Lanes::XYZ);

    match (word >> 25, function(word)) {
        (0x00, _) => (Lq, "lq", &[ToFt, OffsetIs]),
        (0x01, _) => (Sq, "sq", &[Fs, OffsetIt]),
        (0x04, _) => (Ilw, "ilw", &[ToIt, OffsetIs]),
        (0x05, _) => (Isw, "isw", &[It, OffsetIs]),
        (0x08, _) => (Iaddi, "iaddiu", &[ToIt, Is, Imm15]),
        (0x09, _) => (Isubi, "isubiu", &[ToIt, Is, Imm15]),
        (0x10, _) => (Fceq, "fceq", &[ToVi1, Imm24]),
        (0x11, _) => (Fcset, "fcset", &[Imm24]),
        (0x12, _) => (Fcand, "fcand", &[ToVi1, Imm24]),
        (0x13, _) => (Fcor, "fcor", &[ToVi1, Imm24]),
        (0x14, _) => (Fseq, "fseq", &[ToIt, Imm12]),
        (0x15, _) => (Fsset, "fsset", &[Imm12]),
        (0x16, _) => (Fsand, "fsand", &[ToIt, Imm12]),
        (0x17, _) => (Fsor, "fsor", &[ToIt, Imm12]),
        (0x18, _) => (Fmeq, "fmeq", &[ToIt, Is]),
        (0x1a, _) => (Fmand, "fmand", &[ToIt, Is]),
        (0x1b, _) => (Fmor, "fmor", &[ToIt, Is]),
        (0x1c, _) => (Fcget, "fcget", &[ToIt]),
        (0x20, _) => (Branch, "b", &[Target]),
        (0x21, _) => (Branch, "bal", &[ToIt, Target]),
        (0x24, _) => (Jump, "jr", &[Is]),
        (0x25, _) => (Jump, "jalr", &[ToIt, Is]),
        (0x28, _) => (BranchIf(Equal), "ibeq", &[It, Is, Target]),
        (0x29, _) => (BranchIf(NotEqual), "ibne", &[It, Is, Target]),
        (0x2c, _) => (BranchIf(Negative), "ibltz", &[Is, Target]),
        (0x2d, _) => (BranchIf(Positive), "ibgtz", &[Is, Target]),
        (0x2e, _) => (BranchIf(NotPositive), "iblez", &[Is, Target]),
        (0x2f, _) => (BranchIf(NotNegative), "ibgez", &[Is, Target]),
        (0x40, Plain(0x30)) => (Iadd, "iadd", &[ToId, Is, It]),
        (0x40, Plain(0x31)) => (Isub, "isub", &[ToId, Is, It]),
        (0x40, Plain(0x32)) => (Iaddi, "iaddi", &[ToIt, Is, Imm5]),
        (0x40, Plain(0x34)) => (Iand, "iand", &[ToId, Is, It]),
        (0x40, Plain(0x35)) => (Ior, "ior", &[ToId, Is, It]),
        (0x40, Extended(0x30)) => (Move, "move", &[ToFt, Fs]),
        (0x40, Extended(0x31)) => (Mr32, "mr32", &[ToFt, FsRotated]),
        (0x40, Extended(0x34)) => (Lqi, "lqi", &[ToFt, StepIs]),
        (0x40, Extended(0x35)) => (Sqi, "sqi", &[Fs, StepIt]),
        (0x40, Extended(0x36)) => (Lqd, "lqd", &[ToFt, StepIs]),
        (0x40, Extended(0x37)) => (Sqd, "sqd", &[Fs, StepIt]),
        (0x40, Extended(0x38)) => (Div, "div", &[Q, FsField, FtField]),
        (0x40, Extended(0x39)) => (Sqrt, "sqrt", &[Q, FtField]),
        (0x40, Extended(0x3a)) => (Rsqrt, "rsqrt", &[Q, FsField, FtField]),
        (0x40, Extended(0x3b)) => (Waitq, "waitq", &[]),
        (0x40, Extended(0x3c)) => (Mtir, "mtir", &[ToIt, FsField]),
        (0x40, Extended(0x3d)) => (Mfir, "mfir", &[ToFt, Is]),
        (0x40, Extended(0x3e)) => (Ilw, "ilwr", &[ToIt, AtIs]),
        (0x40, Extended(0x3f)) => (Isw, "iswr", &[It, AtIs]),
        (0x40, Extended(0x40)) => (Rnext, "rnext", &[ToFt, R]),
        (0x40, Extended(0x41)) => (Rget, "rget", &[ToFt, R]),
        (0x40, Extended(0x42)) => (Rinit, "rinit", &[R, FsField]),
        (0x40, Extended(0x43)) => (Rxor, "rxor", &[R, FsField]),
        (0x40, Extended(0x64)) => (Mfp, "mfp", &[ToFt, P]),
        (0x40, Extended(0x68)) => (Xtop, "xtop", &[ToIt]),
        (0x40, Extended(0x69)) => (Xitop, "xitop", &[ToIt]),
        (0x40, Extended(0x6c)) => (Xgkick, "xgkick", &[Is]),
        (0x40, Extended(0x70)) => (Efu(Esadd), "esadd", &[P, XYZ]),
        (0x40, Extended(0x71)) => (Efu(Ersadd), "ersadd", &[P, XYZ]),
        (0x40, Extended(0x72)) => (Efu(Eleng), "eleng", &[P, XYZ]),
        (0x40, Extended(0x73)) => (Efu(Erleng), "erleng", &[P, XYZ]),
        (0x40, Extended(0x74)) => (Efu(Eatanxy), "eatanxy", &[P, FsFixed(Lanes(12))]),
        (0x40, Extended(0x75)) => (Efu(Eatanxz), "eatanxz", &[P, FsFixed(Lanes(10))]),
        (0x40, Extended(0x76)) => (Efu(Esum), "esum", &[P, FsFixed(Lanes::ALL)]),
        (0x40, Extended(0x78)) => (Efu(Esqrt), "esqrt", &[P, FsField]),
        (0x40, Extended(0x79)) => (Efu(Ersqrt), "ersqrt", &[P, FsField]),
        (0x40, Extended(0x7a)) => (Efu(Ercpr), "ercpr", &[P, FsField]),
        (0x40, Extended(0x7b)) => (Waitp, "waitp", &[]),
        (0x40, Extended(0x7c)) => (Efu(Esin), "esin", &[P, FsField]),
        (0x40, Extended(0x7d)) => (Efu(Eatan), "eatan", &[P, FsField]),
        (0x40, Extended(0x7e)) => (Efu(Eexp), "eexp", &[P, FsField]),
        _ => (Unknown, "unknown", &[]),
    }
}
