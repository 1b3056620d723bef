//! Integer division as the EE does it, which never fails.

/// Dividing by zero leaves the dividend as the remainder. The quotient is then -1, or 1 for a
/// negative dividend.
pub trait Divide {
    fn quotient(self, divisor: Self) -> Self;
    fn remainder(self, divisor: Self) -> Self;
}

impl Divide for i32 {
    #[inline]
    fn quotient(self, divisor: Self) -> Self {
        match divisor {
            0 if self < 0 => 1,
            0 => -1,
            _ => self.wrapping_div(divisor),
        }
    }

    #[inline]
    fn remainder(self, divisor: Self) -> Self {
        if divisor == 0 { self } else { self.wrapping_rem(divisor) }
    }
}

impl Divide for u32 {
    #[inline]
    fn quotient(self, divisor: Self) -> Self {
        self.checked_div(divisor).unwrap_or(Self::MAX)
    }

    #[inline]
    fn remainder(self, divisor: Self) -> Self {
        self.checked_rem(divisor).unwrap_or(self)
    }
}
