//! `sysclib`: memory, strings, numbers and `setjmp`. Like the console's, it puts up with null strings.

use std::cmp::Ordering;

use super::stdio;
use crate::iop::builtin::{Library, Module, exports};
use crate::iop::layout::RAM_SIZE;
use crate::iop::sys::{GP, OK, Outcome, RA, SP, Sys, done};

/// `ra`, `sp`, `fp`, `s0` to `s7` and `gp`, as a jump buffer holds them.
const JUMP_BUFFER: [usize; 12] = [RA, SP, 30, 16, 17, 18, 19, 20, 21, 22, 23, GP];

/// Assumed costs of a byte: copied by words, and looked at singly.
const COPY_CYCLES: u64 = 2;
const SCAN_CYCLES: u64 = 8;

pub static MODULE: Module = Module {
    file: "SYSCLIB",
    name: "System_C_lib",
    // The table of character classes, with an entry for EOF first.
    bss: 0x110,
    libraries: &[Library {
        name: "sysclib",
        version: 0x104,
        exports: exports![
            4 "setjmp" => setjmp,
            5 "longjmp" => longjmp,
            6 "toupper" => |sys| done((sys.arg(0) as u8).to_ascii_uppercase() as i8 as u32),
            7 "tolower" => |sys| done((sys.arg(0) as u8).to_ascii_lowercase() as i8 as u32),
            8 "look_ctype_table" => |sys| done(class(sys.arg(0) as u8).into()),
            9 "get_ctype_table" => |sys| done(class_table(sys)),
            10 "memchr" => memchr,
            11 "memcmp" => memcmp,
            12 "memcpy" => |sys| copy(sys, sys.args()),
            13 "memmove" => |sys| copy(sys, sys.args()),
            14 "memset" => |sys| fill(sys, sys.arg(0), &[sys.arg(1) as u8], sys.arg(2)),
            15 "bcmp" => memcmp,
            16 "bcopy" => |sys| copy(sys, [sys.arg(1), sys.arg(0), sys.arg(2)]),
            17 "bzero" => |sys| fill(sys, sys.arg(0), &[0], sys.arg(1)),
            18 "prnt" => stdio::prnt,
            19 "sprintf" => stdio::sprintf,
            20 "strcat" => |sys| append(sys, u32::MAX),
            21 "strchr" => |sys| find_byte(sys, false),
            22 "strcmp" => |sys| compare(sys, u32::MAX),
            23 "strcpy" => strcpy,
            24 "strcspn" => |sys| done(span(sys, sys.arg(0), sys.arg(1), false)),
            25 "index" => |sys| find_byte(sys, false),
            26 "rindex" => |sys| find_byte(sys, true),
            27 "strlen" => |sys| done(text(sys, sys.arg(0)).len() as u32),
            28 "strncat" => |sys| append(sys, sys.arg(2)),
            29 "strncmp" => |sys| compare(sys, sys.arg(2)),
            30 "strncpy" => strncpy,
            31 "strpbrk" => strpbrk,
            32 "strrchr" => |sys| find_byte(sys, true),
            33 "strspn" => |sys| done(span(sys, sys.arg(0), sys.arg(1), true)),
            34 "strstr" => strstr,
            35 "strtok" => strtok,
            36 "strtol" => strtol::<true>,
            37 "atob" => atob,
            38 "strtoul" => strtol::<false>,
            40 "wmemcopy" => |sys| copy(sys, [sys.arg(0), sys.arg(1), sys.arg(2) & !3]),
            41 "wmemset" => |sys| fill(sys, sys.arg(0), &sys.arg(1).to_le_bytes(), sys.arg(2) & !3),
            42 "vsprintf" => |sys| stdio::vsprintf(sys, sys.args()),
            43 "strtok_r" => strtok_r,
        ],
    }],
    start: |sys| sys.put_bytes(class_table(sys), &(0..=255).map(class).collect::<Vec<_>>()),
    ..Module::EMPTY
};

/// From bit 0: upper, lower, digit, space, punctuation, control, hexadecimal letter, blank.
fn class(byte: u8) -> u8 {
    let tests = [
        byte.is_ascii_uppercase(),
        byte.is_ascii_lowercase(),
        byte.is_ascii_digit(),
        matches!(byte, 9..=13 | b' '),
        byte.is_ascii_punctuation(),
        byte.is_ascii_control(),
        byte.is_ascii_hexdigit() && !byte.is_ascii_digit(),
        byte == b' ',
    ];
    tests.into_iter().rev().fold(0, |bits, test| bits << 1 | u8::from(test))
}

fn class_table(sys: &Sys) -> u32 {
    let module = sys.k.modules.builtin(&MODULE);
    module.map_or(0, |own| own.text.wrapping_add(own.size()).wrapping_sub(MODULE.bss - 1))
}

fn setjmp(sys: &mut Sys) -> Outcome {
    sys.put_words(sys.arg(0), &JUMP_BUFFER.map(|register| sys.reg(register)));
    OK
}

fn longjmp(sys: &mut Sys) -> Outcome {
    let [buffer, value] = sys.args();
    for (register, word) in JUMP_BUFFER.into_iter().zip(sys.words::<12>(buffer)) {
        sys.set_reg(register, word);
    }
    let sp = sys.reg(SP);
    sys.frames().retain(|frame| frame.sp > sp);
    done(value)
}

/// A count that is negative moves nothing.
fn count(length: u32) -> u32 {
    (length as i32).clamp(0, RAM_SIZE as i32) as u32
}

fn is_ram(address: u32) -> bool {
    address & 0x1fff_ffff < 4 * RAM_SIZE
}

/// Modules also copy to and from registers and the ROM.
fn load(sys: &mut Sys, address: u32, length: u32) -> Vec<u8> {
    if is_ram(address) {
        return sys.bytes(address, length).to_vec();
    }
    (0..length).map(|index| sys.iop.read8(address.wrapping_add(index))).collect()
}

fn store(sys: &mut Sys, address: u32, bytes: &[u8]) {
    if is_ram(address) {
        return sys.put_bytes(address, bytes);
    }
    for (index, &byte) in (0..).zip(bytes) {
        sys.iop.write8(address.wrapping_add(index), byte);
    }
}

fn copy(sys: &mut Sys, [target, source, length]: [u32; 3]) -> Outcome {
    if target != 0 {
        let bytes = load(sys, source, count(length));
        store(sys, target, &bytes);
        sys.charge(COPY_CYCLES * bytes.len() as u64);
    }
    done(target)
}

fn fill(sys: &mut Sys, target: u32, pattern: &[u8], length: u32) -> Outcome {
    if target != 0 {
        store(sys, target, &pattern.repeat(count(length) as usize / pattern.len()));
        sys.charge(u64::from(count(length)) / 2);
    }
    done(target)
}

/// The string at `address`, and the time that it takes to walk it.
fn text(sys: &mut Sys, address: u32) -> Vec<u8> {
    let text = if address == 0 { Vec::new() } else { sys.c_string(address).to_vec() };
    sys.charge(SCAN_CYCLES * text.len() as u64);
    text
}

/// At most `limit` bytes of a string, which need not end within them.
fn text_within(sys: &mut Sys, address: u32, limit: u32) -> Vec<u8> {
    let limit = if address == 0 { 0 } else { limit };
    let text = crate::iop::memory::until_nul(sys.bytes(address, limit)).to_vec();
    sys.charge(SCAN_CYCLES * text.len() as u64);
    text
}

fn pointer(base: u32, index: Option<usize>) -> Outcome {
    done(index.filter(|_| base != 0).map_or(0, |index| base.wrapping_add(index as u32)))
}

fn memchr(sys: &mut Sys) -> Outcome {
    let [start, byte, length] = sys.args();
    pointer(start, sys.bytes(start, count(length)).iter().position(|&own| own == byte as u8))
}

fn memcmp(sys: &mut Sys) -> Outcome {
    let [a, b, length] = sys.args();
    let (a, b) = (load(sys, a, count(length)), load(sys, b, count(length)));
    sys.charge(SCAN_CYCLES * a.iter().zip(&b).take_while(|(a, b)| a == b).count() as u64);
    done(a.cmp(&b) as i32 as u32)
}

/// The difference of the first bytes that differ. Null comes before every string.
fn compare(sys: &mut Sys, limit: u32) -> Outcome {
    let [a, b] = sys.args();
    if a == 0 || b == 0 {
        return done((a != 0).cmp(&(b != 0)) as i32 as u32);
    }
    let (a, b) = (text_within(sys, a, limit), text_within(sys, b, limit));
    if a.cmp(&b) == Ordering::Equal {
        return done(0);
    }
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let at = |text: &[u8]| u32::from(text.get(same).copied().unwrap_or(0));
    done(at(&a).wrapping_sub(at(&b)))
}

fn strcpy(sys: &mut Sys) -> Outcome {
    let [target, source] = sys.args();
    if target == 0 || source == 0 {
        return done(0);
    }
    let text = text(sys, source);
    sys.put_c_string(target, &text);
    done(target)
}

fn strncpy(sys: &mut Sys) -> Outcome {
    let [target, source, length] = sys.args();
    if target == 0 || source == 0 {
        return done(0);
    }
    let mut text = text_within(sys, source, count(length));
    text.resize(count(length) as usize, 0);
    sys.put_bytes(target, &text);
    done(target)
}

fn append(sys: &mut Sys, limit: u32) -> Outcome {
    let [target, source] = sys.args();
    if target == 0 || source == 0 {
        return done(0);
    }
    let (end, tail) = (text(sys, target).len() as u32, text_within(sys, source, limit));
    sys.put_c_string(target.wrapping_add(end), &tail);
    done(target)
}

fn find_byte(sys: &mut Sys, last: bool) -> Outcome {
    let [start, byte] = sys.args();
    let mut text = text(sys, start);
    text.push(0);
    let wanted = |&own: &u8| own == byte as u8;
    pointer(start, if last { text.iter().rposition(wanted) } else { text.iter().position(wanted) })
}

/// How many bytes at `start` are in the set, or are not.
fn span(sys: &mut Sys, start: u32, set: u32, inside: bool) -> u32 {
    let mut member = [false; 256];
    for byte in text(sys, set) {
        member[usize::from(byte)] = true;
    }
    text(sys, start).iter().take_while(|&&byte| member[usize::from(byte)] == inside).count() as u32
}

fn strpbrk(sys: &mut Sys) -> Outcome {
    let [start, set] = sys.args();
    let found = start.wrapping_add(span(sys, start, set, false));
    done(if sys.byte(found) == 0 { 0 } else { found })
}

fn strstr(sys: &mut Sys) -> Outcome {
    let [start, wanted] = sys.args();
    let (text, wanted) = (text(sys, start), text(sys, wanted));
    pointer(start, memchr::memmem::find(&text, &wanted))
}

/// The next token, or 0, and where to go on.
fn token(sys: &mut Sys, start: u32, separators: u32) -> (u32, u32) {
    let start = start.wrapping_add(span(sys, start, separators, true));
    if start == 0 || sys.byte(start) == 0 {
        return (0, 0);
    }
    let end = start.wrapping_add(span(sys, start, separators, false));
    let last = sys.byte(end) == 0;
    sys.put_bytes(end, &[0]);
    (start, if last { 0 } else { end.wrapping_add(1) })
}

fn strtok(sys: &mut Sys) -> Outcome {
    let [start, separators] = sys.args();
    let found;
    (found, sys.k.libc.token) =
        token(sys, if start == 0 { sys.k.libc.token } else { start }, separators);
    done(found)
}

fn strtok_r(sys: &mut Sys) -> Outcome {
    let [start, separators, saved] = sys.args();
    let (found, next) = token(sys, if start == 0 { sys.word(saved) } else { start }, separators);
    sys.put_result(saved, next);
    done(found)
}

/// A number, which wraps, and the address after it.
///
/// The console's rules are not C's (ps2sdk's sysclib). `0x`, `0b` or the letter `o` overrides any
/// base, a leading zero does not mean octal, there is no plus sign, and each minus turns the sign.
fn number(sys: &mut Sys, start: u32, base: u32, signed: bool) -> (u32, u32) {
    let text = text_within(sys, start, 256);
    let rest = text.trim_ascii_start();
    let minuses = rest.iter().take_while(|&&byte| signed && byte == b'-').count();
    let (base, digits) = match &rest[minuses..] {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'o' | b'O', digits @ ..] => (8, digits),
        digits => (if (2..=36).contains(&base) { base } else { 10 }, digits),
    };
    let values: Vec<_> = digits.iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    let value = values.iter().fold(0_u32, |sum, &digit| sum.wrapping_mul(base).wrapping_add(digit));
    let end = start.wrapping_add((text.len() - digits.len() + values.len()) as u32);
    (if minuses % 2 == 1 { value.wrapping_neg() } else { value }, end)
}

fn strtol<const SIGNED: bool>(sys: &mut Sys) -> Outcome {
    let [start, rest, base] = sys.args();
    let (value, end) = number(sys, start, base, SIGNED);
    sys.put_result(rest, end);
    done(value)
}

fn atob(sys: &mut Sys) -> Outcome {
    let [start, result] = sys.args();
    let (value, end) = number(sys, start, 10, true);
    sys.put_result(result, value);
    done(end)
}
