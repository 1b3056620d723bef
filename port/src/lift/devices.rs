//! Decides which loads and stores may reach a hardware register, and folds loads of literals.
//!
//! An address may be a device's if it is made from a constant in the devices' ranges or from a table
//! that holds one, or if a run has seen the same pointer reach a device.

use rustc_hash::FxHashSet;

use super::Surroundings;
use crate::ir::{Access, Function, Op, Register, Type, Value};

/// How many of a table's first words are looked at.
const TABLE_WORDS: u32 = 4;

fn is_device(address: u32) -> bool {
    matches!(address >> 28, 0x1 | 0x9 | 0xb)
        && matches!(address >> 24 & 15, 0..=2 | 4 | 8 | 0xa | 0xc..)
}

/// `seen` has the accesses and the values that are known to reach a device. Returns whether the
/// function's result may be a device's address.
pub fn mark(f: &mut Function, seen: &FxHashSet<Value>, surroundings: &dyn Surroundings) -> bool {
    let accesses: Vec<_> = f
        .effects()
        .map(|it| it.1)
        .filter(|&it| matches!(f[it].op, Op::Load(_) | Op::Store(_)))
        .collect();
    let base = |f: &Function, access: Value| {
        f.with_constant(f[access].args[0], Op::Add).map_or(f[access].args[0], |it| it.0)
    };
    let mut may_be = vec![false; f.nodes.len()];
    for &value in seen {
        may_be[if f[value].op.is_pinned() { base(f, value) } else { value }.index()] = true;
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (index, node) in f.nodes.iter().enumerate() {
            let holds = match node.op {
                Op::Const(bits) => node.ty != Type::Float && is_device(bits as u32),
                Op::Add | Op::Or | Op::Phi | Op::Select | Op::Sext | Op::Trunc => {
                    node.args.iter().any(|it| may_be[it.index()])
                }
                Op::Load(Access { bytes: 4, .. }) => {
                    let (fixed, table) =
                        (f.as_constant(node.args[0]), f.with_constant(node.args[0], Op::Add));
                    let words = fixed.map(|at| (at, 1)).or(table.map(|(_, at)| (at, TABLE_WORDS)));
                    let word = |at: u64, n: u32| surroundings.data((at as u32).wrapping_add(4 * n));
                    words.is_some_and(|(at, count)| {
                        (0..count).filter_map(|n| word(at, n)).any(|it| is_device(it.0))
                    })
                }
                _ => false,
            };
            has_changed |= holds && !std::mem::replace(&mut may_be[index], true);
        }
    }
    let returns_device = f.returned(Register::V0).iter().any(|it| may_be[it.index()]);
    for value in accesses {
        let (address, ty) = (f[value].args[0], f[value].ty);
        if let Op::Load(access) | Op::Store(access) = &mut f[value].op {
            access.is_volatile = may_be[address.index()] && !access.is_unaligned;
        }
        let literal = f
            .as_constant(address)
            .filter(|_| ty == Type::Float)
            .and_then(|at| surroundings.data(at as u32));
        if let Some((bits, true)) = literal {
            let literal = f.constant(ty, bits.into());
            f.replace(value, literal);
        }
    }
    returns_device
}
