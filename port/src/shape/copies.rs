//! Folds a run of loads and stores that copies one block of memory into a single copy.

use super::address::Address;
use crate::ir::{Access, Function, Op, Service, Type, Value};

/// A shorter run reads well enough as it is.
const FEWEST_STORES: usize = 3;

/// A store of what a load has read.
struct Move {
    load: Value,
    from: Address,
    to: Address,
    bytes: i32,
}

pub fn fold(f: &mut Function) {
    let uses = f.use_counts();
    let loops = f.dominators().loops();
    for id in 0..f.blocks.len() {
        let mut start = 0;
        while start < f.blocks[id].effects.len() {
            // A loop that copies forwards may count on reading what it has just written.
            let may_interleave = loops.innermost[id].is_none();
            if let Some((length, moves)) =
                longest_run(f, &f.blocks[id].effects[start..], &uses, may_interleave)
            {
                let lowest =
                    moves.iter().min_by_key(|it| it.0.from.offset).map(|it| (it.0.load, it.1));
                let bytes = moves.iter().map(|it| it.0.bytes as u32).sum();
                let args = lowest.map(|(load, store)| [f[store].args[0], f[load].args[0]]);
                let copy =
                    args.map(|args| f.add(Op::Ask(Service::Copy(bytes)), Type::Nothing, &args));
                f.blocks[id].effects.splice(start..start + length, copy);
            }
            start += 1;
        }
    }
}

/// How many of the first effects make one copy, and its moves with their stores.
fn longest_run(
    f: &Function,
    effects: &[Value],
    uses: &[u32],
    may_interleave: bool,
) -> Option<(usize, Vec<(Move, Value)>)> {
    let (mut waiting, mut moves, mut best) = (Vec::new(), Vec::<(Move, Value)>::new(), None);
    for (index, &effect) in effects.iter().enumerate() {
        match f[effect].op {
            Op::Load(Access { is_volatile: false, .. })
                if uses.get(effect.index()) == Some(&1) && (may_interleave || moves.is_empty()) =>
            {
                waiting.push(effect);
            }
            Op::Store(access @ Access { is_volatile: false, .. }) => {
                let (to, load) = (Address::whole(f, f[effect].args[0]), f[effect].args[1]);
                let Some(position) = waiting.iter().position(|&it| it == load) else { break };
                let from = Address::whole(f, f[waiting.remove(position)].args[0]);
                let is_whole = matches!(f[load].op, Op::Load(own) if own.bytes == access.bytes);
                let is_parallel = moves.first().is_none_or(|(first, _)| {
                    first.from.has_base_of(&from)
                        && first.to.has_base_of(&to)
                        && first.to.offset.wrapping_sub(first.from.offset)
                            == to.offset.wrapping_sub(from.offset)
                });
                // LQ and SQ pass over the low bits of an address, and a copy does not.
                let is_plain = access.bytes < 16 || from.is_aligned() && to.is_aligned();
                if !(is_whole && is_parallel && is_plain) {
                    break;
                }
                moves.push((Move { load, from, to, bytes: access.bytes.into() }, effect));
                if waiting.is_empty() && moves.len() >= FEWEST_STORES && is_one_block(&moves) {
                    best = Some((index + 1, moves.len()));
                }
            }
            _ => break,
        }
    }
    let (length, count) = best?;
    moves.truncate(count);
    Some((length, moves))
}

/// Whether the moves lie side by side, and the two blocks are not known to overlap.
fn is_one_block(moves: &[(Move, Value)]) -> bool {
    let mut parts: Vec<_> = moves.iter().map(|(it, _)| (it.from.offset, it.bytes)).collect();
    parts.sort_unstable();
    let (first, bytes) = (&moves[0].0, parts.iter().map(|it| it.1 as u32).sum());
    let overlaps =
        first.from.has_base_of(&first.to) && first.from.offset.abs_diff(first.to.offset) < bytes;
    !overlaps && parts.windows(2).all(|pair| pair[0].0.wrapping_add(pair[0].1) == pair[1].0)
}
