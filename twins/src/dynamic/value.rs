//! Arguments and results whose types are known only at run time.

use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::F32;

/// An argument or a result.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AnyValue {
    /// The result of a function that has none.
    #[default]
    Nothing,
    /// An integer or an address. It may be given with either sign: -1 and 0xffff both fit 16 bits.
    Integer(i128),
    /// A `float` or a `double`.
    Float(f64),
    /// A struct by value; or, for a pointer, what that is to point to.
    Bytes(Vec<u8>),
}

/// One more in a single's exponent.
const DOUBLING: u32 = 1 << 23;

impl AnyValue {
    /// A double that [`Self::to_single`] turns back into the same bits. It is the single's exact value,
    /// except that the console reads as zero what IEEE 754 calls denormal.
    pub fn exact(single: F32) -> f64 {
        if single.to_f32().is_finite() { single.to_f32().into() } else { single.to_f64() }
    }

    /// A float is rounded to the nearest, as a literal is, and an integer converted as by `cvt.s.w`.
    /// `None` if the console has no such number.
    pub fn to_single(&self) -> Option<F32> {
        match *self {
            Self::Integer(number) => i32::try_from(number).map_or_else(
                |_| Self::Float(number as f64).to_single(),
                |it| Some(F32::from_i32(it)),
            ),
            Self::Float(number) if (number as f32).is_finite() => {
                Some(F32::from_f32(number as f32))
            }
            // The console's largest exponent is an ordinary one.
            Self::Float(number) => Some((number / 2.0) as f32)
                .filter(|half| half.is_finite())
                .map(|half| F32::from_bits(half.to_bits() + DOUBLING)),
            _ => None,
        }
    }

    pub(super) fn load(layout: &Layout, words: &[u64]) -> Self {
        let unused = 64 - 8 * layout.size.clamp(1, 8);
        match layout.shape {
            Shape::Nothing => Self::Nothing,
            Shape::Float => Self::Float(Self::exact(F32::from_bits(words[0] as u32))),
            Shape::Double => Self::Float(f64::from_bits(words[0])),
            Shape::Signed => Self::Integer(((words[0] << unused) as i64 >> unused).into()),
            _ if layout.is_aggregate() => {
                Self::Bytes(bytemuck::cast_slice(words)[..layout.size as usize].to_vec())
            }
            _ => Self::Integer((words[0] << unused >> unused).into()),
        }
    }

    /// Fills the words of a value of this type. The error is a clause that says what the type is.
    pub(super) fn store(&self, layout: &Layout, words: &mut [u64]) -> Result<(), String> {
        let bits = 8 * layout.size;
        words[0] = match (&layout.shape, self) {
            (Shape::Nothing, _) => 0,
            (_, Self::Bytes(bytes))
                if layout.is_aggregate() && bytes.len() == layout.size as usize =>
            {
                bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
                return Ok(());
            }
            _ if layout.is_aggregate() => {
                return Err(format!("is a struct of {} bytes", layout.size));
            }
            (Shape::Float, _) => {
                let single = self.to_single().ok_or("is a float of the console's")?;
                layout.extend(single.to_bits().into())
            }
            (Shape::Double, &Self::Float(number)) => number.to_bits(),
            (Shape::Double, &Self::Integer(number)) => (number as f64).to_bits(),
            (Shape::Double, _) => return Err("is a double".into()),
            (_, &Self::Integer(number)) if (-(1 << (bits - 1))..1 << bits).contains(&number) => {
                layout.extend(number as u64)
            }
            (_, Self::Integer(number)) => {
                return Err(format!("has {bits} bits, too few for {number}"));
            }
            (Shape::Pointer(_), _) => return Err("is an address".into()),
            _ => return Err("is an integer".into()),
        };
        Ok(())
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl From<$type> for AnyValue {
            fn from(number: $type) -> Self {
                Self::Integer(number.into())
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

impl From<f64> for AnyValue {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<F32> for AnyValue {
    fn from(number: F32) -> Self {
        Self::Float(Self::exact(number))
    }
}
