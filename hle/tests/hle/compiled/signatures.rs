//! Any number of arguments, structs by value, variable arguments and calls through pointers.

use twinstep_hle::{
    Case, F32, Game, Global, Guest, Options, Pack, VarArgs, guest_fn, guest_struct, hook,
};

use super::{PROGRAMS, assert_twins_are_right};

#[guest_struct(size = 4)]
struct Small {
    a: i16,
    b: i16,
}

#[guest_struct(size = 4)]
struct One {
    x: F32,
}

#[guest_struct(size = 8)]
struct Pair {
    x: F32,
    y: F32,
}

#[guest_struct(size = 16)]
struct Medium {
    a: i32,
    b: i8,
    c: i64,
}

#[guest_struct(size = 24)]
struct Large {
    n: [i32; 5],
    last: i8,
}

#[guest_struct(size = 16, align = 16)]
struct Quad {
    n: [i32; 4],
}

const SUM: Global<i32> = Global::new("signatures_sum");

#[hook("thirteen")]
fn thirteen(
    _: &mut Guest,
    a: i32,
    b: i8,
    c: i16,
    d: i32,
    e: i64,
    f: i32,
    g: i32,
    h: i32,
    i: i32,
    j: i8,
    k: i32,
    l: i64,
    m: &mut i32,
) -> i32 {
    let terms = [a, b.into(), c.into(), d, 0, f, g, h, i, j.into(), k];
    let weighed = terms.into_iter().zip(1..).map(|(term, weight)| term.wrapping_mul(weight));
    *m = weighed.chain([(e >> 32) as i32, (l >> 32) as i32]).fold(0, i32::wrapping_add);
    *m
}

#[hook("mixed")]
fn mixed(
    _: &mut Guest,
    a: F32,
    b: i32,
    c: F32,
    d: F32,
    e: F32,
    f: F32,
    g: F32,
    h: F32,
    i: F32,
    j: F32,
    k: i32,
) -> F32 {
    if b.wrapping_add(k) > 0 { a - c + d - e + f - g + h - i + j } else { j }
}

#[hook("small")]
fn small(_: &mut Guest, s: Small, one: One) -> Small {
    Small { a: s.b, b: if one.x > F32::ZERO { s.a } else { 0 }, ..s }
}

#[hook("one")]
fn one(_: &mut Guest, _unused: i32, o: One) -> One {
    One { x: -o.x, ..o }
}

#[hook("pair")]
fn pair(_: &mut Guest, p: Pair) -> Pair {
    Pair { x: p.y, y: p.x, ..p }
}

#[hook("medium")]
fn medium(_: &mut Guest, n: i32, m: Medium) -> Medium {
    Medium { a: m.a.wrapping_add(n), c: m.c.wrapping_add(1), ..m }
}

#[hook("large")]
fn large(_: &mut Guest, n: i32, q: Quad, l: Large, m: Large) -> Large {
    let sum = |i: usize| l.n[i].wrapping_add(m.n[i]).wrapping_add(q.n[i & 3]).wrapping_add(n);
    Large { n: std::array::from_fn(sum), last: l.last ^ m.last, ..l }
}

#[hook("variable", cases = few)]
fn variable(_: &mut Guest, count: i32, mut values: VarArgs) -> i32 {
    let sum = (0..count).fold(0_i32, |sum, _| sum.wrapping_mul(3).wrapping_add(values.take()));
    sum.wrapping_add((values.take::<f64>().to_bits() >> 32) as i32)
}

fn few(case: &mut Case, count: &mut i32, _: &mut VarArgs) {
    *count = case.int(0..=20);
}

#[guest_fn]
fn callback(g: &mut Guest, n: i32) -> i32;

#[hook("through")]
fn through(g: &mut Guest, function: u32, n: i32) -> i32 {
    callback::at(g, function, n) + 1
}

/// Passes everything to the guest's own code.
#[hook("signatures", uses(SUM))]
fn signatures(g: &mut Guest, n: i32) {
    let (float, mut out) = (F32::from_i32, 0);
    let mut sum = thirteen::original(
        g,
        n,
        2,
        -3,
        4,
        5 << 32,
        6,
        7,
        8,
        n,
        -10,
        11,
        i64::from(n) << 32,
        &mut out,
    );
    let positive = one::original(g, 0, One { x: float(-1), ..One::default() });
    let s = small::original(g, Small { a: n as i16, b: -2, ..Small::default() }, positive);
    let m = medium::original(g, n, Medium { a: 1, b: 2, c: 3 << 32, ..Medium::default() });
    let l = Large { n: [1, 2, 3, 4, n], last: 6, ..Large::default() };
    let l = large::original(g, n, Quad { n: [1, n, 3, 4], ..Quad::default() }, l, l);
    let [c, d, e, f, h, i, j, k] = [2, 3, 4, 5, 6, 7, 8, 9].map(float);
    sum += mixed::original(g, float(n), 1, c, d, e, f, h, i, j, k, n).to_i32();
    sum += pair::original(g, Pair { x: float(1), y: float(n), ..Pair::default() }).x.to_i32();
    sum += i32::from(s.a + s.b)
        + m.a
        + i32::from(m.b + l.last)
        + (m.c >> 32) as i32
        + l.n[1]
        + l.n[4]
        + out;
    let values = [n, 2, 3, 4, 5, 6, 7, 8, 9, n].into_iter().fold(VarArgs::new(), VarArgs::with);
    sum = sum.wrapping_add(variable::original(g, 10, values.with(0.5)));
    g[SUM] = g[SUM].wrapping_add(sum).wrapping_add(2 * n + 1);
}

fn callees() -> Pack {
    let pack = Pack::new("signatures").hook::<thirteen>().hook::<mixed>().hook::<variable>();
    pack.hook::<small>().hook::<one>().hook::<pair>().hook::<medium>().hook::<large>()
}

#[test]
fn a_twin_takes_and_returns_whatever_a_function_can() {
    assert_twins_are_right(&callees().hook::<through>());
}

#[test]
fn a_twin_passes_whatever_a_function_can() {
    assert_twins_are_right(&Pack::new("caller").hook::<signatures>());
}

#[test]
fn cases_are_made_up_for_every_signature() {
    for program in &*PROGRAMS {
        let mut game =
            Game::at_main(program, &Options { packs: vec![callees()], ..Options::default() })
                .unwrap();
        for hook in game.hooks() {
            game.diff(&hook.name, 200).unwrap().assert_passed();
        }
        let arguments = ["1", "0", "0", "0", "0", "0", "0", "0", "0", "-1", "2", "0", "[0]"];
        assert_eq!(game.call("thirteen", &arguments).unwrap().v0, 1 - 10 + 22);
    }
}

#[hook("large")]
fn wrong_field(g: &mut Guest, n: i32, q: Quad, l: Large, m: Large) -> Large {
    Large { last: 1, ..large(g, n, q, l, m) }
}

#[hook("medium")]
fn wrong_half(_: &mut Guest, n: i32, m: Medium) -> Medium {
    Medium { a: m.a + n, ..m }
}

#[test]
fn a_wrong_struct_is_a_mismatch_in_registers_and_in_memory() {
    let pack = Pack::new("wrong").hook::<wrong_field>().hook::<wrong_half>();
    for program in &*PROGRAMS {
        let game = super::play(program, &pack, twinstep_hle::Mode::Verify, 1);
        let [medium, large] = game.mismatches() else { panic!("{:?}", game.hooks()) };
        assert_eq!((&*medium.differences[0].place, &*large.hook), ("result.c", "large"));
    }
}
