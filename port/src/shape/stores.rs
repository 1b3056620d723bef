//! Plainer stores: a run of zeroes is one clearing and a long run of constants one table, a store that is overwritten at once is dropped, and
//! a value that has just been stored is read back where that saves a variable.

use std::collections::BTreeMap;
use std::ops::Range;

use super::address::{Address, may_change, may_overlap};
use crate::ir::{Access, BlockId, Exit, Function, Op, Service, Type, Value};

/// Fewer zeroes read better one by one, with their fields' names.
const FEWEST_ZEROES: usize = 5;
/// Fewer constants in a row do not make a table.
const FEWEST_WORDS: usize = 64;
/// How many effects are looked at after a store.
const FURTHEST: usize = 128;

/// A store whose bytes are known: it is to memory, and its address loses no low bits.
struct Store {
    value: Value,
    address: Address,
    access: Access,
}

impl Store {
    fn of(f: &Function, value: Value) -> Option<Self> {
        let Op::Store(access @ Access { is_volatile: false, .. }) = f[value].op else {
            return None;
        };
        let address = Address::whole(f, f[value].args[0]);
        (access.bytes < 16 || address.is_aligned()).then_some(Self { value, address, access })
    }

    fn bytes(&self) -> Range<i64> {
        let start = i64::from(self.address.offset);
        start..start + i64::from(self.access.bytes)
    }

    fn is_zero(&self, f: &Function) -> bool {
        let stored = f[self.value].args[1];
        let parts = f.arguments_of(stored, Op::Join).unwrap_or([stored; 2]);
        parts.iter().all(|&it| f.as_constant(it) == Some(0))
    }
}

fn is_plain_access(op: Op) -> bool {
    matches!(op, Op::Load(access) | Op::Store(access) if !access.is_volatile)
}

pub fn fold(f: &mut Function) {
    for id in 0..f.blocks.len() {
        make_tables(f, id);
        let mut index = 0;
        while index < f.blocks[id].effects.len() {
            clear_at(f, id, index);
            index += 1;
        }
        for index in (0..f.blocks[id].effects.len()).rev() {
            drop_overwritten(f, id, index);
        }
    }
    f.simplify();
}

/// A compiler can write a whole picture as stores, which Rust would take minutes over.
fn make_tables(f: &mut Function, id: BlockId) {
    let constant = |f: &Function, effect: Value| {
        let store = Store::of(f, effect)
            .filter(|it| matches!(it.access.bytes, 4 | 8) && it.address.offset % 4 == 0)?;
        Some((store, f.as_constant(f[effect].args[1])?))
    };
    let effects: Vec<_> = std::mem::take(&mut f.blocks[id].effects)
        .into_iter()
        .map(|it| (it, constant(f, it)))
        .collect();
    let runs = effects.chunk_by(|a, b| {
        a.1.as_ref().zip(b.1.as_ref()).is_some_and(|(a, b)| a.0.address.has_base_of(&b.0.address))
    });
    for run in runs {
        let mut words = BTreeMap::new();
        for (store, bits) in run.iter().filter_map(|it| it.1.as_ref()) {
            words.extend(store.bytes().step_by(4).zip([*bits as u32, (bits >> 32) as u32]));
        }
        let words = Vec::from_iter(words);
        let rows = || words.chunk_by(|a, b| a.0 + 4 == b.0);
        let long = rows().any(|row| row.len() >= FEWEST_WORDS && row.iter().any(|it| it.1 != 0));
        let Some((first, _)) = run[0].1.as_ref().filter(|_| long) else {
            f.blocks[id].effects.extend(run.iter().map(|it| it.0));
            continue;
        };
        for row in rows() {
            let start = f.alike_by(
                Op::Add,
                f[first.value].args[0],
                (row[0].0 - first.bytes().start) as u64,
            );
            let args: Vec<_> =
                [start].into_iter().chain(row.iter().map(|it| f.word(it.1))).collect();
            f.pin(id, Op::Ask(Service::Table), Type::Nothing, &args);
        }
    }
}

/// Makes one clearing of the zeroes that are stored in one object from `index` on.
fn clear_at(f: &mut Function, id: BlockId, index: usize) -> Option<()> {
    let effects = &f.blocks[id].effects[index..];
    let first = Store::of(f, effects[0])?;
    let mut stores = Vec::<Store>::new();
    for &effect in effects.iter().take(FURTHEST).take_while(|&&it| is_plain_access(f[it].op)) {
        let is_beside = Address::whole(f, f[effect].args[0]).has_base_of(&first.address);
        match Store::of(f, effect).filter(|_| is_beside) {
            Some(store) => stores.push(store),
            None if is_beside || may_overlap(f, first.value, effect) => break,
            None => {}
        }
    }
    // A zero over an earlier value has to stay where it is.
    let is_first_there = |(at, store): &(usize, &Store)| {
        stores[..*at].iter().all(|it| it.is_zero(f) || !may_overlap(f, it.value, store.value))
    };
    let zeroes = stores.iter().enumerate().filter(|(_, it)| it.is_zero(f)).filter(is_first_there);
    let mut zeroes: Vec<_> = zeroes.map(|(_, it)| it.value).collect();
    (zeroes.len() >= FEWEST_ZEROES).then_some(())?;

    // The clearing takes in the other stores that lie among the zeroes, which then overwrite it.
    stores.sort_by_key(|it| it.address.offset);
    let (mut block, mut bytes) = (0..1, stores[0].bytes());
    for (at, store) in stores.iter().enumerate().skip(1) {
        if store.bytes().start <= bytes.end {
            (block.end, bytes.end) = (at + 1, bytes.end.max(store.bytes().end));
        } else if bytes.contains(&first.bytes().start) {
            break;
        } else {
            (block, bytes) = (at..at + 1, store.bytes());
        }
    }
    let stores = &stores[block];
    zeroes.retain(|&zero| stores.iter().any(|it| it.value == zero));
    (zeroes.len() >= FEWEST_ZEROES && 3 * zeroes.len() >= stores.len()).then_some(())?;
    let (service, start) =
        (Service::Clear((bytes.end - bytes.start) as u32), f[stores[0].value].args[0]);
    let clearing = f.add(Op::Ask(service), Type::Nothing, &[start]);
    f.blocks[id].effects.insert(index, clearing);
    f.blocks[id].effects.retain(|it| !zeroes.contains(it));
    Some(())
}

/// Drops the store at `index`, or half of a constant's, if that is stored to again before anything can
/// read it.
fn drop_overwritten(f: &mut Function, id: BlockId, index: usize) -> Option<()> {
    let store = Store::of(f, f.blocks[id].effects[index])?;
    let is_blind = |&&it: &&Value| {
        is_plain_access(f[it].op) && (f[it].ty == Type::Nothing || !may_overlap(f, store.value, it))
    };
    let later = f.blocks[id].effects[index + 1..].iter().take(FURTHEST).take_while(is_blind);
    let later = later.filter_map(|&it| Store::of(f, it));
    let later: Vec<_> = later.filter(|it| it.address.has_base_of(&store.address)).collect();
    let is_lost =
        |mut bytes: Range<i64>| bytes.all(|byte| later.iter().any(|it| it.bytes().contains(&byte)));
    if is_lost(store.bytes()) {
        f.blocks[id].effects.remove(index);
        return Some(());
    }
    let bits = f.as_constant(f[store.value].args[1]).filter(|_| store.access.bytes == 8)?;
    let Range { start, end } = store.bytes();
    let kept = [start + 4..end, start..start + 4].into_iter().position(is_lost)? as u64;
    let address = f.alike_by(Op::Add, f[store.value].args[0], 4 * kept);
    let args = [address, f.word((bits >> (32 * kept)) as u32)];
    f.blocks[id].effects[index] =
        f.add(Op::Store(Access { bytes: 4, ..store.access }), Type::Nothing, &args);
    Some(())
}

/// Turns `let n = count + 1; count = n; f(n)` into `count += 1; f(count)`.
pub fn read_back(f: &mut Function) {
    let uses = f.use_counts();
    for id in 0..f.blocks.len() {
        for index in (0..f.blocks[id].effects.len()).rev() {
            read_back_at(f, id, index, &uses);
        }
    }
    f.simplify();
}

fn read_back_at(f: &mut Function, id: BlockId, index: usize, uses: &[u32]) -> Option<()> {
    let store = Store::of(f, f.blocks[id].effects[index])?;
    let (address, stored) = (f[store.value].args[0], f[store.value].args[1]);
    let is_computed = !f[stored].args.is_empty() && f[stored].op != Op::Phi;
    (is_computed
        && uses.get(stored.index()) == Some(&2)
        && matches!(f[stored].ty, Type::I32 | Type::Float)
        && !store.access.is_unaligned
        && store.address.terms.len() <= 1)
        .then_some(())?;
    // What a load from there gives again: the word itself, or its low bytes extended.
    let bytes = store.access.bytes;
    let sign_of = |f: &Function, it: Value| match f[it].op {
        _ if bytes == 4 => (it == stored).then_some(false),
        Op::Narrow { bytes: own, is_signed } => {
            (own == bytes && [it, f[it].args[0]].contains(&stored)).then_some(is_signed)
        }
        _ => (f.with_constant(it, Op::And) == Some((stored, (1 << (8 * bytes)) - 1)))
            .then_some(false),
    };
    let later = f.blocks[id].effects[index + 1..].to_vec();
    let rewrite = |f: &mut Function, root: Value| {
        let (new, load) = with_load(f, root, uses, &sign_of, (address, bytes))?;
        f.blocks[id].effects.insert(index + 1, load);
        Some(new)
    };
    for &effect in later.iter().take(FURTHEST) {
        // Rust cannot read the guest to find where in it to store.
        for argument in usize::from(matches!(f[effect].op, Op::Store(_)))..f[effect].args.len() {
            if let Some(new) = rewrite(f, f[effect].args[argument]) {
                f[effect].args[argument] = new;
                return Some(());
            }
        }
        (!may_change(f, effect, store.value)).then_some(())?;
    }
    let new = rewrite(f, f.blocks[id].exit.value().filter(|_| later.len() <= FURTHEST)?)?;
    if let Exit::Branch(test, ..) | Exit::Switch(test, _) = &mut f.blocks[id].exit {
        *test = new;
    }
    Some(())
}

/// The expression `root` with a new load in place of the part that `sign_of` knows, and that load.
fn with_load(
    f: &mut Function,
    root: Value,
    uses: &[u32],
    sign_of: &dyn Fn(&Function, Value) -> Option<bool>,
    (address, bytes): (Value, u8),
) -> Option<(Value, Value)> {
    if let Some(is_signed) = sign_of(f, root) {
        let load = f.add(Op::Load(Access::of(bytes, is_signed)), f[root].ty, &[address]);
        return Some((load, load));
    }
    (!f[root].op.is_pinned() && uses.get(root.index()) == Some(&1)).then_some(())?;
    let mut args = f[root].args.clone();
    let load = args.iter_mut().find_map(|argument| {
        let load;
        (*argument, load) = with_load(f, *argument, uses, sign_of, (address, bytes))?;
        Some(load)
    })?;
    Some((f.make(f[root].op, f[root].ty, &args), load))
}
