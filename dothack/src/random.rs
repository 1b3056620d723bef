//! The game's random numbers. Other code steps the same states inline, so they stay in guest memory.

use twinstep_pack::{Case, F32, Global, Guest, Ptr, guest_struct, hook};

const SEED: Global<u32> = Global::new("seed");
const DRAWS: Global<u32> = Global::new("randcnt");

/// The area generator: a number below `n`.
///
/// Inferred: for `n` = 0 the EE's division leaves the new seed.
#[hook("fieldrand", cycles = 90, uses(SEED, DRAWS), cases = seeds)]
pub fn fieldrand(g: &mut Guest, n: u32) -> u32 {
    g[DRAWS] = g[DRAWS].wrapping_add(1);
    let seed = g[SEED].wrapping_mul(109).wrapping_add(1021) % 0xffff_fffe;
    g[SEED] = seed;
    seed.checked_rem(n).unwrap_or(seed)
}

/// Only two seeds in 2^32 reach the modulus.
fn seeds(case: &mut Case, _n: &mut u32) {
    const INVERSE_OF_109: u32 = 0xda6c_0965;
    const _: () = assert!(INVERSE_OF_109.wrapping_mul(109) == 1);
    if case.one_in(64) {
        let product = case.int(-3..=1) as u32;
        case[SEED] = product.wrapping_sub(1021).wrapping_mul(INVERSE_OF_109);
    }
}

#[guest_struct]
struct Reent {
    #[at(168)]
    rand_next: u64,
}

const REENT: Global<Ptr<Reent>> = Global::new("_impure_ptr");

/// The C library's generator.
///
/// Other releases of newlib keep its state elsewhere, so it binds only beside the game's `randcnt`.
/// Inferred: nothing.
#[hook("rand", cycles = 70, uses(REENT, DRAWS))]
pub fn rand(g: &mut Guest) -> i32 {
    let reent = g[REENT];
    let state = &mut g[reent].rand_next;
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    (*state >> 32) as i32 & i32::MAX
}

/// Seeds `rand`.
///
/// Inferred: the seed is zero-extended, as in newlib.
#[hook("srand", cycles = 8, uses(REENT, DRAWS))]
pub fn srand(g: &mut Guest, seed: u32) {
    let reent = g[REENT];
    g[reent].rand_next = seed.into();
}

const WORDS: usize = 624;
/// The index of a twister that has never been seeded.
const UNSEEDED: i32 = WORDS as i32 + 1;

/// Each word is an `unsigned long`, which has 64 bits here.
const TWISTER: Global<[u64; WORDS]> = Global::new("mt");
const TWISTER_INDEX: Global<i32> = Global::new("mti");

/// The Mersenne Twister, MT19937.
///
/// Inferred: the names `mt` and `mti`, and that the result is an `unsigned long`.
#[hook("genrand", cycles = 40, uses(TWISTER, TWISTER_INDEX), cases = twisters)]
pub fn genrand(g: &mut Guest) -> u64 {
    if g[TWISTER_INDEX] >= WORDS as i32 {
        if g[TWISTER_INDEX] == UNSEEDED {
            g[TWISTER] = seeded(4352);
        }
        twist(&mut g[TWISTER]);
        g[TWISTER_INDEX] = 0;
        g.charge(15 * WORDS as u32);
    }
    let mut y = g[g.pointer_to(TWISTER).cast::<u64>().offset(g[TWISTER_INDEX])];
    g[TWISTER_INDEX] += 1;
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c_5680;
    y ^= y << 15 & 0xefc6_0000;
    y ^ y >> 18
}

fn seeded(mut state: u32) -> [u64; WORDS] {
    let mut high_half = || {
        let half = state >> 16;
        state = state.wrapping_mul(69069).wrapping_add(1);
        u64::from(half)
    };
    std::array::from_fn(|_| high_half() << 16 | high_half())
}

fn twist(words: &mut [u64; WORDS]) {
    for at in 0..WORDS {
        let joined = words[at] & 0x8000_0000 | words[(at + 1) % WORDS] & 0x7fff_ffff;
        words[at] = words[(at + 397) % WORDS] ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
    }
}

pub fn twisters(case: &mut Case) {
    for word in &mut case[TWISTER] {
        *word &= 0xffff_ffff;
    }
    case[TWISTER_INDEX] =
        if case.one_in(16) { case.int(622..=UNSEEDED) } else { case.int(0..=623) };
}

/// The twister's next word.
///
/// Inferred: it does nothing else.
#[hook("ccRand", cycles = 10, uses(genrand), cases = twisters)]
pub fn cc_rand(g: &mut Guest) -> u32 {
    genrand(g) as u32
}

/// A number from `-reach` to `reach`, worked out in doubles.
///
/// Inferred: the software doubles round to nearest, and the product comes before the division.
#[hook("ccRandF", cycles = 400, uses(genrand), cases = reaches)]
pub fn cc_rand_f(g: &mut Guest, reach: F32) -> F32 {
    let draw = f64::from(genrand(g) as i32);
    F32::from_f32((reach.to_f64() * draw / 2_147_483_648.0) as f32)
}

fn reaches(case: &mut Case, reach: &mut F32) {
    twisters(case);
    *reach = case.float(-100_000.0..=100_000.0);
}

const SHORT_STATE: Global<u16> = Global::new("lastRnd");

/// A 16-bit generator.
///
/// Inferred: nothing.
#[hook("ccRandS", cycles = 14, uses(SHORT_STATE))]
pub fn cc_rand_s(g: &mut Guest) -> i16 {
    g[SHORT_STATE] = (g[SHORT_STATE] ^ 0x1100).wrapping_sub(25939).rotate_left(2);
    g[SHORT_STATE] as i16
}
