//! Finds a source's `switch` again, in a table with a test of its bounds or in a tree of comparisons.

use std::collections::BTreeMap;

use super::DEFAULT_CASE;
use super::schedule::phi_copies;
use crate::ir::evaluate::{Datum, apply};
use crate::ir::{BlockId, Exit, Function, Op, Type, Value};

/// Fewer comparisons read as well with `if`.
const FEWEST_TESTS: usize = 3;
/// Cases that lie in a row are listed one by one, up to this many.
const LONGEST_RUN: i64 = 8;

pub fn recover(f: &mut Function) {
    (0..f.blocks.len()).for_each(|id| _ = join_bounds_check(f, id));
    f.simplify();
    for id in f.dominators().order {
        if join_tests(f, id).is_some() {
            f.simplify();
        }
    }
}

/// Makes the test of a table's bounds into its default case.
fn join_bounds_check(f: &mut Function, id: BlockId) -> Option<()> {
    let Exit::Switch(index, cases) = f.blocks[id].exit.clone() else { return None };
    let ([check], true) = (&f.blocks[id].predecessors[..], f.blocks[id].effects.is_empty()) else {
        return None;
    };
    let (check, count) = (*check, cases.len() as u64);
    let Exit::Branch(mut test, mut yes, mut no) = f.blocks[check].exit else { return None };
    if let Some([opposite]) = f.arguments_of(test, Op::Not) {
        (test, yes, no) = (opposite, no, yes);
    }
    let [a, b]: [Value; 2] = f.arguments_of(test, Op::LtU)?;
    let default = match (f.as_constant(a), f.as_constant(b)) {
        (_, Some(bound)) if (a, bound, yes) == (index, count, id) => no,
        (Some(last), _) if (b, last + 1, no) == (index, count, id) => yes,
        _ => return None,
    };
    (cases.iter().map(|it| it.0).eq(0..count as u32)).then_some(())?;
    let way = f.split_edge(check, default);
    (f.blocks[check].exit, f.blocks[way].predecessors) = (Exit::Jump(id), vec![id]);
    f.blocks[id].exit =
        Exit::Switch(index, cases.into_iter().chain([(DEFAULT_CASE, way)]).collect());
    Some(())
}

/// The word that a condition compares with a constant, and that constant.
fn compared(f: &Function, test: Value) -> Option<(Value, u32)> {
    let node = &f[f.arguments_of(test, Op::Not).map_or(test, |[inner]| inner)];
    let (Op::Eq | Op::Lt | Op::LtU, &[a, b]) = (node.op, &node.args[..]) else { return None };
    let (value, constant) =
        f.as_constant(b).map(|it| (a, it)).or(f.as_constant(a).map(|it| (b, it)))?;
    (f[value].ty == Type::I32).then_some((value, constant as u32))
}

fn holds(f: &Function, test: Value, word: u32) -> bool {
    if let Some([opposite]) = f.arguments_of(test, Op::Not) {
        return !holds(f, opposite, word);
    }
    let sides: Vec<_> = f[test]
        .args
        .iter()
        .map(|&it| Datum::Bits(f.as_constant(it).unwrap_or(word.into()).into()))
        .collect();
    apply(f[test].op, Type::Bool, Type::I32, &sides).bits() == 1
}

/// Whether two blocks are copies of one that only loads, and then jumps or returns.
fn does_the_same(f: &Function, a: BlockId, b: BlockId) -> bool {
    let (x, y) = (&f.blocks[a], &f.blocks[b]);
    let pairs: Vec<_> = x.effects.iter().copied().zip(y.effects.iter().copied()).collect();
    let is_same = |(p, q): (Value, Value)| p == q || pairs.contains(&(p, q));
    let is_alike =
        |&(p, q): &(Value, Value)| matches!(f[p].op, Op::Load(_) | Op::Return) && f[p] == f[q];
    let given = |id| phi_copies(f, id).into_iter().map(|(_, value)| value);
    a != b
        && x.exit == y.exit
        && matches!(x.exit, Exit::Jump(_) | Exit::Return)
        && x.phis.len() + y.phis.len() == 0
        && x.effects.len() == y.effects.len()
        && pairs.iter().all(is_alike)
        && given(a).zip(given(b)).all(is_same)
}

/// Makes the blocks from `root` on that do nothing but compare one word into a switch on it.
fn join_tests(f: &mut Function, root: BlockId) -> Option<()> {
    let test_of = |id: BlockId| {
        if let Exit::Branch(test, ..) = f.blocks[id].exit { compared(f, test) } else { None }
    };
    let (value, _) = test_of(root)?;
    let is_inside = |id: BlockId| {
        let block = &f.blocks[id];
        let is_passed =
            matches!(block.exit, Exit::Jump(_)) || test_of(id).is_some_and(|it| it.0 == value);
        id != root
            && is_passed
            && block.predecessors.len() == 1
            && block.effects.is_empty()
            && block.phis.is_empty()
    };
    // Each test's answer can change only beside its constant, or where the sign does.
    let (mut edges, mut work, mut tests) = (vec![i64::from(i32::MIN), 0, 1 << 31], vec![root], 0);
    while let Some(id) = work.pop() {
        edges.extend(
            test_of(id)
                .into_iter()
                .flat_map(|(_, constant)| [0, 1].map(|it| i64::from(constant as i32) + it)),
        );
        tests += usize::from(test_of(id).is_some());
        work.extend(f.blocks[id].exit.successors().into_iter().filter(|&it| is_inside(it)));
    }
    (tests >= FEWEST_TESTS).then_some(())?;
    edges.sort_unstable();
    edges.dedup();
    // By the block that a word ends up in, and by what the phis there get: the words.
    let mut ends = BTreeMap::<(BlockId, Vec<Value>), Vec<std::ops::Range<i64>>>::new();
    for pair in edges.windows(2) {
        let (mut from, mut to) = (root, root);
        for _ in 0..f.blocks.len() {
            (from, to) = match f.blocks[to].exit {
                Exit::Branch(test, yes, no) => {
                    (to, if holds(f, test, pair[0] as u32) { yes } else { no })
                }
                Exit::Jump(next) => (to, next),
                _ => return None,
            };
            if !is_inside(to) {
                break;
            }
        }
        let way = f.blocks[to].predecessors.iter().position(|&it| it == from)?;
        let given = f.blocks[to].phis.iter().map(|&phi| f[phi].args[way]).collect();
        let end = ends.keys().find(|(other, _)| does_the_same(f, *other, to)).cloned();
        ends.entry(end.unwrap_or((to, given))).or_default().push(pair[0]..pair[1]);
    }
    let is_default = |runs: &[std::ops::Range<i64>]| {
        runs.iter().any(|run| run.end - run.start > LONGEST_RUN || run.contains(&-1))
    };
    (ends.len() > 2 && ends.values().filter(|runs| is_default(runs)).count() == 1).then_some(())?;

    let (before, mut cases) = (f.blocks[root].exit.successors(), Vec::new());
    for ((to, given), runs) in ends {
        let way = f.add_way(root, to, &given);
        let words = if is_default(&runs) {
            vec![DEFAULT_CASE]
        } else {
            runs.into_iter().flatten().map(|it| it as u32).collect()
        };
        cases.extend(words.into_iter().map(|word| (word, way)));
    }
    cases.sort_unstable();
    before.into_iter().for_each(|next| f.remove_edge(root, next));
    f.blocks[root].exit = Exit::Switch(value, cases);
    Some(())
}
