"""The console's floats."""

import operator
from collections.abc import Callable
from typing import Any, Self, SupportsFloat, SupportsIndex

from . import _native

Number = SupportsFloat | SupportsIndex


def _exactly(value: float) -> "F32":
    return float.__new__(F32, value)


def _operator(operation: Callable[[Any, Any], float], *, is_reflected: bool = False) -> Callable[[Any, Number], "F32"]:
    def apply(self: Any, other: Number) -> Any:
        if not isinstance(other, (float, int)):
            return NotImplemented
        return float.__new__(F32, operation(other, self) if is_reflected else operation(self, other))

    return apply


def _comparison(test: Callable[[int, int], bool]) -> Callable[[Any, Any], bool]:
    def apply(self: Any, other: Any) -> Any:
        order = _native.f32_compare(self, other) if isinstance(other, (float, int)) else None
        return getattr(float, f"__{test.__name__}__")(self, other) if order is None else test(order, 0)

    return apply


class F32(float):
    """A single-precision number whose `+`, `-`, `*` and `/` give the PlayStation 2's results, bit for bit.

    A Python float beside one is first rounded to the nearest single, as a compiler rounds a literal,
    and an int is converted as `cvt.s.w` does. So `F32(0.1) == 0.1`. There is no infinity and no NaN.
    Multiplication is not commutative in the last bit: write `a * b` for `mul.s fd, a, b`.

    It is a `float` too. Whatever the console lacks, such as `**` or `math.sin`, gives a plain one.
    """

    __slots__ = ()

    def __new__(cls, value: Number = 0.0) -> Self:
        return float.__new__(cls, _native.f32_from_bits(_native.f32_bits(value)))

    @staticmethod
    def from_bits(bits: int) -> "F32":
        """The number that has these 32 bits."""
        return _exactly(_native.f32_from_bits(bits))

    @staticmethod
    def from_fixed(value: int, fraction_bits: int) -> "F32":
        """ITOF0, ITOF4, ITOF12 and ITOF15."""
        return _exactly(_native.f32_from_fixed(value, fraction_bits))

    @property
    def bits(self) -> int:
        """Its 32 bits, which tell the zeros apart where `==` does not."""
        return _native.f32_bits(self)

    def to_fixed(self, fraction_bits: int) -> int:
        """FTOI0, FTOI4, FTOI12 and FTOI15."""
        return _native.f32_to_fixed(self, fraction_bits)

    def __int__(self) -> int:
        """`cvt.w.s`, which truncates and saturates."""
        return self.to_fixed(0)

    def sqrt(self) -> "F32":
        """`sqrt.s`: the root of the magnitude."""
        return _exactly(_native.f32_sqrt(self))

    def rsqrt(self, other: Number) -> "F32":
        """`rsqrt.s`: `self / other.sqrt()`."""
        return _exactly(_native.f32_rsqrt(self, other))

    def madd(self, a: Number, b: Number) -> "F32":
        """`madd.s` with `self` in the accumulator."""
        return _exactly(_native.f32_madd(self, a, b))

    def msub(self, a: Number, b: Number) -> "F32":
        """`msub.s` with `self` in the accumulator."""
        return _exactly(_native.f32_msub(self, a, b))

    def max(self, other: Number) -> "F32":
        """`max.s`."""
        return _exactly(_native.f32_max(self, other))

    def min(self, other: Number) -> "F32":
        """`min.s`."""
        return _exactly(_native.f32_min(self, other))

    __add__, __radd__ = _operator(_native.f32_add), _operator(_native.f32_add, is_reflected=True)
    __sub__, __rsub__ = _operator(_native.f32_sub), _operator(_native.f32_sub, is_reflected=True)
    __mul__, __rmul__ = _operator(_native.f32_mul), _operator(_native.f32_mul, is_reflected=True)
    __truediv__, __rtruediv__ = _operator(_native.f32_div), _operator(_native.f32_div, is_reflected=True)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> "F32":
        return _exactly(float.__neg__(self))

    def __pos__(self) -> "F32":
        return self

    def __abs__(self) -> "F32":
        return _exactly(float.__abs__(self))

    def __bool__(self) -> bool:
        return self != 0

    def __hash__(self) -> int:
        return float.__hash__(self) if self else 0

    def __str__(self) -> str:
        """The shortest decimal that gives the same bits."""
        return _native.f32_text(self)

    def __repr__(self) -> str:
        return f"F32({self})"
