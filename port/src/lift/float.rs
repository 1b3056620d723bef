//! The FPU's instructions. Its sticky flags are not followed, so CFC1 and CTC1 cannot be lifted.

use twinstep_ee::decode::{Instruction, Op as Opcode};

use super::Lifter;
use crate::ir::{Access, Op, Register, Type, Value};

impl Lifter<'_> {
    pub(super) fn float(&mut self, i: Instruction) -> Option<()> {
        #[allow(clippy::enum_glob_use)]
        use Opcode::*;
        let (fs, ft, fd) =
            (Register::float(i.fs()), Register::float(i.ft()), Register::float(i.fd()));
        let (to, op, sources): (Register, Op, &[Register]) = match i.op {
            AddS => (fd, Op::FAdd, &[fs, ft]),
            SubS => (fd, Op::FSub, &[fs, ft]),
            MulS => (fd, Op::FMul, &[fs, ft]),
            DivS => (fd, Op::FDiv, &[fs, ft]),
            MaxS => (fd, Op::Max, &[fs, ft]),
            MinS => (fd, Op::Min, &[fs, ft]),
            RsqrtS => (fd, Op::Rsqrt, &[fs, ft]),
            SqrtS => (fd, Op::Sqrt, &[ft]),
            AbsS => (fd, Op::Abs, &[fs]),
            NegS => (fd, Op::Neg, &[fs]),
            AddaS => (Register::ACC, Op::SumAdd, &[fs, ft]),
            SubaS => (Register::ACC, Op::SumSub, &[fs, ft]),
            MulaS => (Register::ACC, Op::SumMul, &[fs, ft]),
            MaddaS => (Register::ACC, Op::Madd, &[Register::ACC, fs, ft]),
            MsubaS => (Register::ACC, Op::Msub, &[Register::ACC, fs, ft]),
            CEqS => (Register::FCC, Op::Eq, &[fs, ft]),
            CLtS => (Register::FCC, Op::Lt, &[fs, ft]),
            CLeS => (Register::FCC, Op::Le, &[fs, ft]),
            _ => return self.float_move(i, [fs, ft, fd]),
        };
        let result = self.of_registers(op, to.ty(), sources);
        self.write(to, result);
        Some(())
    }

    fn of_registers(&mut self, op: Op, ty: Type, sources: &[Register]) -> Value {
        let args: Vec<_> = sources.iter().map(|&source| self.read(source)).collect();
        self.f.make(op, ty, &args)
    }

    fn float_move(&mut self, i: Instruction, [fs, ft, fd]: [Register; 3]) -> Option<()> {
        let (to, value) = match i.op {
            Opcode::MovS => (fd, self.read(fs)),
            Opcode::CFS => (Register::FCC, self.f.constant(Type::Bool, 0)),
            Opcode::Lwc1 => (ft, self.load(i, Access::of(4, false), Type::Float)),
            Opcode::Mtc1 => (fs, self.word(i.rt())),
            Opcode::CvtWS => (fd, self.of_registers(Op::ToFixed(0), Type::I32, &[fs])),
            Opcode::CvtSW => {
                let integer = self.of_registers(Op::Bits, Type::I32, &[fs]);
                (fd, self.f.make(Op::FromFixed(0), Type::Float, &[integer]))
            }
            Opcode::MaddS | Opcode::MsubS => {
                let op = if i.op == Opcode::MaddS { Op::Madd } else { Op::Msub };
                let sum = self.of_registers(op, Type::Sum, &[Register::ACC, fs, ft]);
                (fd, self.f.make(Op::Total, Type::Float, &[sum]))
            }
            Opcode::Mfc1 => {
                let word = self.of_registers(Op::Bits, Type::I32, &[fs]);
                self.set_word(i.rt(), word);
                return Some(());
            }
            Opcode::Swc1 => {
                let value = self.read(ft);
                self.store(i, Access::of(4, false), value);
                return Some(());
            }
            _ => return None,
        };
        let value = self.f.bits(to.ty(), value);
        self.write(to, value);
        Some(())
    }
}
