//! What each operation means. The simplifier folds constants by it, and the tests hold a lifted
//! function against the interpreter by it.

use bytemuck::cast;
use twinstep_pack::ported::mmi::{self, Products};
use twinstep_pack::ported::{Divide, F32, Lanes, Sum, Vec4, from_unsigned};

use super::{Access, Exit, Function, Op, Register, Service, Type, Value};

#[derive(Clone, Copy, Debug)]
pub enum Datum {
    /// Zero above its type's width.
    Bits(u128),
    Sum(Sum<F32>),
    VectorSum(Sum<Vec4>),
    Products(Products),
}

/// The machine that a function is evaluated on.
pub trait Machine {
    fn register(&self, register: Register) -> Datum;
    fn load(&mut self, address: u32, bytes: u8) -> u128;
    fn store(&mut self, address: u32, bytes: u8, value: u128);
    fn serve(&mut self, service: Service, arguments: &[Datum]) -> u128;
}

/// Every set of lanes but none and all, by its number less one.
#[rustfmt::skip]
pub const LANES: [Lanes; 14] = {
    use Lanes::{W, X, XW, XY, XYW, XYZ, XZ, XZW, Y, YW, YZ, YZW, Z, ZW};
    [W, Z, ZW, Y, YW, YZ, YZW, X, XW, XZ, XZW, XY, XYW, XYZ]
};

impl Datum {
    pub fn bits(self) -> u128 {
        match self {
            Self::Bits(bits) => bits,
            Self::Sum(sum) => sum.total().to_bits().into(),
            Self::VectorSum(sum) => sum.total().to_bits(),
            Self::Products(products) => products.rd,
        }
    }

    fn float(self) -> F32 {
        F32::from_bits(self.bits() as u32)
    }

    fn vector(self) -> Vec4 {
        Vec4::from_bits(self.bits())
    }

    fn products(self) -> Products {
        if let Self::Products(products) = self { products } else { Products::default() }
    }
}

/// A floating operation on these arguments, of which the first has the type `from`.
pub fn apply(op: Op, ty: Type, from: Type, args: &[Datum]) -> Datum {
    let nth = |index: usize| args.get(index).copied().unwrap_or(Datum::Bits(0));
    let (a, b, c) = (nth(0), nth(1), nth(2));
    let (x, y) = (a.bits(), b.bits());
    let signed =
        |it: u128| if from == Type::I32 { i128::from(it as i32) } else { i128::from(it as i64) };
    let amount = y % if from == Type::I32 { 32 } else { 64 };
    let (is_vector, is_float) = (from == Type::Vector, from == Type::Float);
    let float = |it: F32| u128::from(it.to_bits());
    let floats = |one: fn(F32, F32) -> F32, four: fn(Vec4, Vec4) -> Vec4| {
        if is_vector {
            four(a.vector(), b.vector()).to_bits()
        } else {
            float(one(a.float(), b.float()))
        }
    };
    let sums = |one: fn(F32, F32) -> Sum<F32>, four: fn(Vec4, Vec4) -> Sum<Vec4>| {
        if is_vector {
            Datum::VectorSum(four(a.vector(), b.vector()))
        } else {
            Datum::Sum(one(a.float(), b.float()))
        }
    };
    let bits = match (op, a, b) {
        (Op::SumAdd, ..) => return sums(Sum::plus, Sum::plus),
        (Op::SumSub, ..) => return sums(Sum::minus, Sum::minus),
        (Op::SumMul, ..) => return sums(Sum::product, Sum::product),
        (Op::Madd, Datum::Sum(sum), _) => return Datum::Sum(sum.madd(b.float(), c.float())),
        (Op::Msub, Datum::Sum(sum), _) => return Datum::Sum(sum.msub(b.float(), c.float())),
        (Op::Madd, Datum::VectorSum(sum), _) => {
            return Datum::VectorSum(sum.madd(b.vector(), c.vector()));
        }
        (Op::Msub, Datum::VectorSum(sum), _) => {
            return Datum::VectorSum(sum.msub(b.vector(), c.vector()));
        }
        (Op::With(lanes), Datum::VectorSum(old), Datum::VectorSum(new)) => {
            return Datum::VectorSum(old.with(LANES[usize::from(lanes) - 1], new));
        }
        (Op::Select, ..) => return if x == 1 { b } else { c },
        (Op::Products, ..) => return Datum::Products(Products::new(x, y)),
        (Op::Mmi(name), ..) => return multimedia(name, a, y, c.bits()),
        (Op::Const(bits), ..) => bits.into(),
        (Op::Add, ..) => x.wrapping_add(y),
        (Op::Sub, ..) => x.wrapping_sub(y),
        (Op::Mul, ..) => x.wrapping_mul(y),
        (Op::And, ..) => x & y,
        (Op::Or, ..) => x | y,
        (Op::Xor, ..) => x ^ y,
        (Op::Not, ..) => !x,
        (Op::Shl, ..) => x << amount,
        (Op::Shr, ..) => x >> amount,
        (Op::Sar, ..) => (signed(x) >> amount) as u128,
        (Op::Div, ..) => (x as i32).quotient(y as i32) as u128,
        (Op::Rem, ..) => (x as i32).remainder(y as i32) as u128,
        (Op::DivU, ..) => (x as u32).quotient(y as u32).into(),
        (Op::RemU, ..) => (x as u32).remainder(y as u32).into(),
        (Op::Eq, ..) => if is_float { a.float() == b.float() } else { x == y }.into(),
        (Op::Lt, ..) => if is_float { a.float() < b.float() } else { signed(x) < signed(y) }.into(),
        (Op::Le, ..) => (a.float() <= b.float()).into(),
        (Op::LtU, ..) => (x < y).into(),
        (Op::Sext, ..) => signed(x) as u128,
        (Op::Narrow { bytes, is_signed }, ..) => extend(x, Access::of(bytes, is_signed)),
        (Op::Join, ..) => y << 64 | x,
        (Op::High, ..) => x >> 64,
        (Op::FAdd, ..) => floats(|a, b| a + b, |a, b| a + b),
        (Op::FSub, ..) => floats(|a, b| a - b, |a, b| a - b),
        (Op::FMul, ..) => floats(|a, b| a * b, |a, b| a * b),
        (Op::Max, ..) => floats(F32::max, Vec4::max),
        (Op::Min, ..) => floats(F32::min, Vec4::min),
        (Op::FDiv, ..) => float(a.float() / b.float()),
        (Op::Sqrt, ..) => float(a.float().sqrt()),
        (Op::Rsqrt, ..) => float(a.float().rsqrt(b.float())),
        (Op::Neg, ..) => float(-a.float()),
        // A float is a vector's first lane, and the result's type cuts the others off.
        (Op::Abs, ..) => a.vector().abs().to_bits(),
        (Op::ToFixed(fraction), ..) => a.vector().ftoi(fraction.into()).to_bits(),
        (Op::FromFixed(fraction), ..) => a.vector().itof(fraction.into()).to_bits(),
        (Op::FromUnsigned, ..) => float(from_unsigned(x as u32)),
        (Op::Build, ..) => cast([a, b, c, nth(3)].map(Datum::float)),
        (Op::Lane(lane), ..) => x >> (32 * lane),
        (Op::With(lanes), ..) => {
            a.vector().with(LANES[usize::from(lanes) - 1], b.vector()).to_bits()
        }
        (Op::Shuffle(order), ..) => a.vector().shuffle(order.map(usize::from)).to_bits(),
        (Op::Hi, ..) => a.products().hi,
        (Op::Lo, ..) => a.products().lo,
        // The other conversions keep the low bits.
        _ => x,
    };
    cut(bits, ty)
}

fn cut(bits: u128, ty: Type) -> Datum {
    Datum::Bits(match ty {
        Type::Bool => bits & 1,
        Type::I32 | Type::Float => (bits as u32).into(),
        Type::I64 => (bits as u64).into(),
        _ => bits,
    })
}

fn extend(bits: u128, access: Access) -> u128 {
    let unused = 128 - 8 * u32::from(access.bytes);
    if access.is_signed {
        ((bits << unused) as i128 >> unused) as u128
    } else {
        bits << unused >> unused
    }
}

fn multimedia(name: &str, first: Datum, y: u128, z: u128) -> Datum {
    fn find<F: Copy>(table: &[(&str, F)], name: &str) -> Option<F> {
        table.iter().find(|(own, _)| *own == name).map(|&(_, function)| function)
    }
    let x = first.bits();
    let products = find(mmi::MULTIPLYING, name).map(|it| it(x, y));
    let products =
        products.or_else(|| find(mmi::ADDING, name).map(|it| it(first.products(), y, z)));
    let bits = (find(mmi::OF_TWO, name).map(|it| it(x, y)))
        .or_else(|| find(mmi::OF_ONE, name).map(|it| it(x)))
        .or_else(|| find(mmi::SHIFTS, name).map(|it| it(x, y as u32)))
        .or_else(|| find(mmi::READING, name).map(|it| it(first.products())));
    products.map_or_else(
        || Datum::Bits(bits.unwrap_or_else(|| mmi::qfsrv(x, y, z as u32))),
        Datum::Products,
    )
}

struct Run<'a, M> {
    function: &'a Function,
    machine: &'a mut M,
    pinned: Vec<Datum>,
    /// Floating values, until a phi changes.
    known: Vec<Option<Datum>>,
}

impl Function {
    /// Runs a function that makes no calls, for at most `blocks` blocks. Returns what it leaves in
    /// its outputs, or `None` if it does not return.
    pub fn evaluate(&self, machine: &mut impl Machine, blocks: usize) -> Option<Vec<Datum>> {
        let (pinned, known) =
            (vec![Datum::Bits(0); self.nodes.len()], vec![None; self.nodes.len()]);
        let (mut run, mut id) = (Run { function: self, machine, pinned, known }, 0);
        for _ in 0..blocks {
            for &effect in &self.blocks[id].effects {
                let (node, args) = (&self[effect], run.arguments(effect));
                let first = args.first().map_or(0, |it| it.bits() as u32);
                let address = |access: Access| if access.bytes == 16 { first & !15 } else { first };
                let result = match node.op {
                    Op::Return => return Some(args),
                    Op::Load(access) => {
                        extend(run.machine.load(address(access), access.bytes), access)
                    }
                    Op::Store(access) => {
                        run.machine.store(address(access), access.bytes, args[1].bits());
                        0
                    }
                    Op::Ask(Service::Copy(bytes) | Service::Clear(bytes)) => {
                        let mut byte = |at| {
                            args.get(1).map_or(0, |from| {
                                run.machine.load((from.bits() as u32).wrapping_add(at), 1)
                            })
                        };
                        for (at, byte) in (0..).zip((0..bytes).map(&mut byte).collect::<Vec<_>>()) {
                            run.machine.store(first.wrapping_add(at), 1, byte);
                        }
                        0
                    }
                    Op::Ask(Service::Table) => {
                        for (at, word) in (0..).step_by(4).zip(&args[1..]) {
                            run.machine.store(first.wrapping_add(at), 4, word.bits());
                        }
                        0
                    }
                    Op::Ask(service) => run.machine.serve(service, &args),
                    Op::Trap if first == 0 => 0,
                    _ => return None,
                };
                run.pinned[effect.index()] = cut(result, node.ty);
            }
            let exit = &self.blocks[id].exit;
            let chooser = exit.value().map_or(0, |value| run.value(value).bits() as u32);
            let next = match exit {
                Exit::Jump(to) => *to,
                Exit::Branch(_, yes, no) => *if chooser == 1 { yes } else { no },
                Exit::Switch(_, cases) => {
                    cases.iter().find(|(case, _)| *case == chooser).or(cases.last())?.1
                }
                _ => return None,
            };
            let way = self.blocks[next].predecessors.iter().position(|&from| from == id)?;
            let phis = &self.blocks[next].phis;
            let values: Vec<_> = phis.iter().map(|&phi| run.value(self[phi].args[way])).collect();
            phis.iter().zip(values).for_each(|(phi, value)| run.pinned[phi.index()] = value);
            run.known.fill(None);
            id = next;
        }
        None
    }
}

impl<M: Machine> Run<'_, M> {
    fn arguments(&mut self, value: Value) -> Vec<Datum> {
        self.function[value].args.iter().map(|&argument| self.value(argument)).collect()
    }

    fn value(&mut self, value: Value) -> Datum {
        let node = &self.function[value];
        let datum = match (node.op, self.known[value.index()]) {
            (op, _) if op.is_pinned() => return self.pinned[value.index()],
            (_, Some(known)) => known,
            (Op::Entry(register), _) => self.machine.register(register),
            (Op::Frame(offset), _) => cut(
                self.machine.register(Register::SP).bits().wrapping_add(offset as u128),
                Type::I32,
            ),
            (op, _) => {
                let from = node.args.first().map_or(node.ty, |&first| self.function[first].ty);
                apply(op, node.ty, from, &self.arguments(value))
            }
        };
        self.known[value.index()] = Some(datum);
        datum
    }
}
