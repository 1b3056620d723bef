//! Descriptions of guest types. They name differences, drive the case generators, and are held
//! against a program's debug information.

use twinstep_float::F32;

use crate::interface::{List, Text};

#[derive(Debug)]
#[repr(C)]
pub struct Layout {
    pub size: u32,
    pub shape: Shape,
}

#[derive(Debug)]
#[repr(C)]
pub enum Shape {
    /// No result, or what an untyped pointer points to.
    Nothing,
    Bool,
    Signed,
    Unsigned,
    Float,
    Double,
    /// A function, so that a struct can point to its own type.
    Pointer(extern "C" fn() -> &'static Layout),
    Array(&'static Layout),
    Struct {
        /// The program's name for the type, or nothing.
        name: Text<'static>,
        /// False for a view of the first bytes only.
        whole: bool,
        /// The program's alignment for it, if that is more than its fields need; else 0.
        align: u32,
        fields: List<'static, Field>,
    },
    /// C's `...`.
    Variable,
}

#[derive(Debug)]
#[repr(C)]
pub struct Field {
    pub name: Text<'static>,
    pub offset: u32,
    pub layout: &'static Layout,
}

impl Layout {
    #[inline]
    pub const fn is_float(&self) -> bool {
        matches!(self.shape, Shape::Float)
    }

    /// How many 64-bit words a value takes as an argument or a result.
    #[inline]
    pub const fn words(&self) -> usize {
        if self.size <= 8 { 1 } else { self.size.div_ceil(8) as usize }
    }

    #[inline]
    pub const fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(_) | Shape::Struct { .. })
    }

    /// Visits every number and pointer inside, with its offset from `base`.
    pub fn leaves(&'static self, base: u32, visit: &mut impl FnMut(u32, &'static Self)) {
        match self.shape {
            Shape::Nothing | Shape::Variable => {}
            Shape::Array(element) => {
                for offset in (0..self.size).step_by(element.size.max(1) as usize) {
                    element.leaves(base + offset, visit);
                }
            }
            Shape::Struct { fields, .. } => {
                for field in fields {
                    field.layout.leaves(base + field.offset, visit);
                }
            }
            _ => visit(base, self),
        }
    }

    /// The number or pointer that covers `offset`: its path (`.pos.x`), its start and its type.
    pub fn leaf_at(&'static self, offset: u32) -> Option<(String, u32, &'static Self)> {
        let (step, start, inner) = match self.shape {
            _ if offset >= self.size => return None,
            Shape::Array(element) => {
                let index = offset / element.size;
                (format!("[{index}]"), index * element.size, element)
            }
            Shape::Struct { fields, .. } => {
                let field = fields.into_iter().rfind(|field| field.offset <= offset)?;
                (format!(".{}", field.name), field.offset, field.layout)
            }
            _ => return Some((String::new(), 0, self)),
        };
        let (path, within, leaf) = inner.leaf_at(offset - start)?;
        Some((step + &path, start + within, leaf))
    }

    /// A number of this type as a register holds it.
    #[inline]
    pub fn extend(&self, raw: u64) -> u64 {
        match (&self.shape, self.size) {
            (Shape::Nothing, _) => 0,
            (Shape::Signed, 1) => raw as i8 as u64,
            (Shape::Signed, 2) => raw as i16 as u64,
            (_, 1) => raw as u8 as u64,
            (_, 2) => raw as u16 as u64,
            // The EE keeps every 32-bit value sign-extended, unsigned ones too.
            (_, 4) => raw as i32 as u64,
            _ => raw,
        }
    }

    /// As [`show`](Self::show), without a float's bits.
    pub fn show_briefly(&self, raw: u64) -> String {
        if self.is_float() { F32::from_bits(raw as u32).to_string() } else { self.show(raw) }
    }

    pub fn show(&self, raw: u64) -> String {
        let bits = raw & u64::MAX >> (64 - 8 * self.size.clamp(1, 8));
        match self.shape {
            Shape::Float => format!("{:?}", F32::from_bits(raw as u32)),
            _ if self.extend(raw) != raw && bits != raw => format!("{raw:#018x}"),
            Shape::Double => format!("{} ({raw:016x})", f64::from_bits(raw)),
            Shape::Signed | Shape::Bool => (self.extend(raw) as i64).to_string(),
            Shape::Unsigned => bits.to_string(),
            _ => format!("{bits:#010x}"),
        }
    }
}

/// Lays out a `#[guest_struct]` from each field's stated offset, size and alignment. Returns the
/// gap before each field, the gap at the end, and the size.
pub const fn gaps<const N: usize>(
    fields: [(Option<usize>, usize, usize); N],
    size: Option<usize>,
) -> ([usize; N], usize, usize) {
    let (mut gaps, mut end, mut widest, mut index) = ([0; N], 0_usize, 1, 0);
    while index < N {
        let (at, bytes, alignment) = fields[index];
        let offset = if let Some(at) = at { at } else { end.next_multiple_of(alignment) };
        assert!(offset >= end, "a field overlaps the one before it");
        assert!(offset.is_multiple_of(alignment), "a field is not aligned for its type");
        gaps[index] = offset - end;
        end = offset + bytes;
        widest = if alignment > widest { alignment } else { widest };
        index += 1;
    }
    let size = if let Some(size) = size { size } else { end.next_multiple_of(widest) };
    assert!(size >= end, "the fields do not fit in the stated size");
    assert!(size.is_multiple_of(widest), "the stated size is not aligned for the fields");
    (gaps, size - end, size)
}
