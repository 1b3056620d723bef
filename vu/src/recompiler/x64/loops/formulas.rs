//! The vector unit's operations on one field, from the host's.
//!
//! The arithmetic is that of a span's quick copy: see [`arithmetic`](super::super::arithmetic) and
//! [`ranges`](super::super::ranges).

use rustc_hash::FxHashMap;
use twinstep_float::last_bits::SCRAMBLE;
use twinstep_float::{MAX, ONE, SIGN};

use super::super::context::{BORROW_PATH, EXPONENT, FRACTION, KEPT};
use super::super::ranges::{FACTORS, Role, Size};
use super::graph::{Function, Graph, Node, Value};
use super::ymm::{Binary, Shift};

/// The greatest distance of a factor's exponent from the lowest.
pub(super) const MOST_CHECKED: u32 = (*FACTORS.end() - *FACTORS.start()) << 23;

#[derive(Default)]
pub(super) struct Formulas {
    pub graph: Graph,
    /// What holds of a value in any group that does not fail.
    sizes: FxHashMap<Value, Size>,
}

impl Formulas {
    fn size(&self, value: Value) -> Size {
        let known = self.graph.as_constant(value).map(Size::of_word);
        known.or_else(|| self.sizes.get(&value).copied()).unwrap_or_default()
    }

    fn sized(&mut self, value: Value, size: Size) -> Value {
        self.sizes.entry(value).or_insert(size);
        value
    }

    fn exponent(&mut self, value: Value) -> Value {
        self.graph.with_constant(Binary::And, value, EXPONENT)
    }

    /// All ones where the exponent is 0.
    fn is_zero(&mut self, value: Value) -> Value {
        let exponent = self.exponent(value);
        self.graph.with_constant(Binary::Equal, exponent, 0)
    }

    /// Fails the group unless `value` is fit for `role`.
    fn require(&mut self, value: Value, role: Role) {
        if !self.size(value).is_fit_for(role) {
            let (exponent, graph) = (self.exponent(value), &mut self.graph);
            let above = graph.with_constant(Binary::Subtract, exponent, *FACTORS.start() << 23);
            let unless_zero = graph.binary(Binary::WithSignOf, above, exponent);
            graph.add(Node::Check(unless_zero));
            self.sizes.insert(value, Size::FACTOR);
        }
    }

    pub fn product(&mut self, a: Value, b: Value) -> Value {
        let known = self.graph.as_constant(b);
        if matches!(known, Some(0 | ONE)) {
            self.require(a, Role::Addend);
            let product = self.graph.binary(Binary::MultiplyFloats, a, b);
            return self.sized(product, self.size(a));
        }
        self.require(a, Role::Factor);
        self.require(b, Role::Factor);
        let (exponent, graph) = (self.exponent(a), &mut self.graph);
        let product = if known.is_some_and(|word| word & 0xffff == 0) {
            graph.binary(Binary::MultiplyFloats, a, b)
        } else {
            let (low_bits, zero) = (graph.binary(Binary::Multiply, a, b), graph.constant(0));
            let borrow_path = graph.with_constant(Binary::And, low_bits, BORROW_PATH);
            let has_low_half = graph.with_constant(Binary::LesserHalves, b, 1);
            let may_show = graph.binary(Binary::Subtract, borrow_path, has_low_half);
            let is_not_zero = graph.binary(Binary::Subtract, zero, exponent);
            graph.add(Node::Product { factors: [a, b], doubts: [may_show, is_not_zero] })
        };
        self.sized(product, Size::PRODUCT)
    }

    pub fn sum(&mut self, a: Value, mut b: Value, subtract: bool) -> Value {
        self.require(a, Role::Addend);
        self.require(b, Role::Addend);
        let size = self.size(a).plus(self.size(b));
        if [a, b].iter().any(|&operand| self.graph.as_constant(operand) == Some(0)) {
            let op = if subtract { Binary::SubtractFloats } else { Binary::AddFloats };
            let sum = self.graph.binary(op, a, b);
            return self.sized(sum, size);
        }
        let ([of_a, of_b], graph) = ([a, b].map(|it| self.exponent(it)), &mut self.graph);
        if subtract {
            b = graph.with_constant(Binary::Xor, b, SIGN);
        }
        let a_is_smaller = graph.binary(Binary::Subtract, of_a, of_b);
        let gap = graph.binary(Binary::WithSignOf, a_is_smaller, a_is_smaller);
        // The mask clears one bit fewer than the exponent gap, and everything from a gap of 25.
        let (gap, kept) = (graph.shift(Shift::Right, gap, 23), graph.constant(KEPT));
        let mask = graph.binary(Binary::ShiftLeft, kept, gap);
        let mask = graph.shift(Shift::RightWithSign, mask, 8);
        let small = graph.add(Node::Select([b, a, a_is_smaller]));
        let large = graph.add(Node::Select([a, b, a_is_smaller]));
        let aligned = graph.binary(Binary::And, small, mask);
        let sum = graph.binary(Binary::AddFloats, large, aligned);
        self.sized(sum, size)
    }

    /// Words order as integers do, except that two negative ones change places.
    pub fn extreme(&mut self, a: Value, b: Value, greater: bool) -> Value {
        let (size, graph) = (self.size(a).either(self.size(b)), &mut self.graph);
        let ops = [Binary::Lesser, Binary::Greater];
        let mut result = graph.binary(ops[usize::from(greater)], a, b);
        if ![a, b].iter().any(|&it| graph.as_constant(it).is_some_and(|word| word & SIGN == 0)) {
            let other = graph.binary(ops[usize::from(!greater)], a, b);
            let both_signs = graph.binary(Binary::And, a, b);
            result = graph.add(Node::Select([result, other, both_signs]));
        }
        self.sized(result, size)
    }

    pub fn magnitude(&mut self, a: Value) -> Value {
        let magnitude = self.graph.with_constant(Binary::And, a, MAX);
        self.sized(magnitude, self.size(a))
    }

    pub fn itof(&mut self, a: Value, bits: u32) -> Value {
        let mut result = self.graph.add(Node::FromInteger(a));
        if bits != 0 {
            result = self.graph.with_constant(Binary::MultiplyFloats, result, ONE - (bits << 23));
        }
        self.sized(result, Size::FACTOR)
    }

    pub fn ftoi(&mut self, a: Value, bits: u32) -> Value {
        let (graph, mut scaled) = (&mut self.graph, a);
        if bits != 0 {
            scaled = graph.with_constant(Binary::MultiplyFloats, a, ONE + (bits << 23));
        }
        // The host gives the least integer for whatever is out of range.
        let truncated = graph.add(Node::ToInteger(scaled));
        let saturates = graph.with_constant(Binary::Exceeds, a, ONE + ((31 - bits) << 23) - 1);
        graph.binary(Binary::Xor, truncated, saturates)
    }

    /// The six bits that CLIP adds.
    pub fn judgement(&mut self, xyz: [Value; 3], w: Value) -> Value {
        let (magnitude, graph) = (self.magnitude(w), &mut self.graph);
        // No word with exponent 0 exceeds this.
        let bound = graph.with_constant(Binary::Greater, magnitude, FRACTION);
        let bits: [Value; 6] = std::array::from_fn(|bit| {
            let mut side = xyz[bit / 2];
            if bit % 2 == 1 {
                side = graph.with_constant(Binary::Xor, side, SIGN);
            }
            let outside = graph.binary(Binary::Exceeds, side, bound);
            graph.with_constant(Binary::And, outside, 1 << bit)
        });
        graph.union(bits)
    }

    /// The MAC flag of the fields that have a result, which can only be zero or negative.
    pub fn mac(&mut self, results: [Option<Value>; 4]) -> Value {
        let mut bits = Vec::new();
        for (lane, result) in results.into_iter().enumerate() {
            let Some(result) = result else { continue };
            let (zero, graph) = (self.is_zero(result), &mut self.graph);
            let negative = graph.shift(Shift::RightWithSign, result, 31);
            bits.push(graph.with_constant(Binary::And, zero, 8 >> lane));
            bits.push(graph.with_constant(Binary::And, negative, 0x80 >> lane));
        }
        self.graph.union(bits)
    }

    /// 1 if `value` has any of the bits in `mask`, and otherwise 0.
    pub fn has_any(&mut self, value: Value, mask: u32) -> Value {
        let bits = self.graph.with_constant(Binary::And, value, mask);
        self.graph.with_constant(Binary::LesserUnsigned, bits, 1)
    }

    /// 1 or 0.
    pub fn equals(&mut self, a: Value, b: Value) -> Value {
        let equal = self.graph.binary(Binary::Equal, a, b);
        self.graph.shift(Shift::Right, equal, 31)
    }

    /// DIV, SQRT or RSQRT. The group fails where that would raise a flag.
    pub fn divide(&mut self, function: Function, s: Value, t: Value) -> Value {
        if function != Function::Sqrt {
            let by_zero = self.is_zero(t);
            self.graph.add(Node::Check(by_zero));
        }
        let shortcut = if function == Function::Div {
            Some(self.over_power_of_two(s, t))
        } else {
            let negative = self.graph.shift(Shift::RightWithSign, t, 31);
            self.graph.add(Node::Check(negative));
            None
        };
        self.graph.add(Node::Call { function, arguments: [s, t, t, t], shortcut })
    }

    /// The quotient, and all ones where `s` is no power of two or the table lacks the last bit.
    fn over_power_of_two(&mut self, s: Value, t: Value) -> [Value; 2] {
        self.require(s, Role::Factor);
        self.require(t, Role::Factor);
        let (s_is_zero, graph) = (self.is_zero(s), &mut self.graph);
        let [of_s, of_t] = [s, t].map(|it| graph.with_constant(Binary::And, it, FRACTION));
        let index = graph.shift(Shift::Right, of_t, 5);
        let index = graph.add(Node::Prefetched(index));
        let word = graph.add(Node::LastBits(index));
        let truncated = graph.binary(Binary::DivideFloats, s, t);
        let bits = graph.with_constant(Binary::Xor, word, SCRAMBLE as u32);
        let place = graph.with_constant(Binary::And, t, 31);
        let bit = graph.binary(Binary::ShiftRight, bits, place);
        let bit = graph.with_constant(Binary::And, bit, 1);
        let has_fraction = graph.with_constant(Binary::Exceeds, of_s, 0);
        let is_missing = graph.with_constant(Binary::Equal, word, 0);
        let quotient = graph.binary(Binary::Add, truncated, bit);
        [quotient, graph.union([s_is_zero, has_fraction, is_missing])]
    }

    /// From four vectors with a quadword in each half to a vector for each field, or back.
    pub fn transpose(&mut self, [a, b, c, d]: [Value; 4]) -> [Value; 4] {
        let graph = &mut self.graph;
        let [low, high] = [Binary::ZipLowWords, Binary::ZipHighWords]
            .map(|zip| [graph.binary(zip, a, b), graph.binary(zip, c, d)]);
        let (first, second) = (Binary::ZipLowPairs, Binary::ZipHighPairs);
        [(first, low), (second, low), (first, high), (second, high)]
            .map(|(zip, [left, right])| graph.binary(zip, left, right))
    }
}
