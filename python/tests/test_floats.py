import copy
import math
import operator
import pickle

import pytest
from conftest import ROOT, skip

from twinstep import F32

OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rsqrt": F32.rsqrt,
    "max": F32.max,
    "min": F32.min,
    "sqrt": lambda a, _: a.sqrt(),
    "abs": lambda a, _: abs(a),
    "neg": lambda a, _: -a,
}


def test_results_are_those_recorded_on_consoles():
    table = ROOT.parent / "shared/float-vectors.tsv"
    if not table.exists():
        skip("../shared/float-vectors.tsv is not there")
    rows = [line.split("\t") for line in table.read_text().splitlines() if line.startswith("fpu\t")]
    for _, name, *words, _, _ in rows:
        a, b, accumulator, expected = (int(word.replace("-", "0"), 16) for word in words)
        x, y = F32.from_bits(a), F32.from_bits(b)
        if name == "cvt.w.s":
            result = int(x) % 2**32
        elif name == "cvt.s.w":
            result = F32(a - (a >> 31 << 32)).bits
        elif name in OPERATIONS:
            result = OPERATIONS[name](x, y).bits
        else:
            result = getattr(F32.from_bits(accumulator), name)(x, y).bits
        assert result == expected, (name, words)
    assert len(rows) > 300


@pytest.mark.parametrize("bits", [0, 1, 0x807FFFFF, 0x80000000, 0x3DCCCCCD, 0x7F800000, 0x7FC00001, 0xFFFFFFFF])
def test_every_kind_of_bits_survives(bits):
    number = F32.from_bits(bits)
    for same in [number, F32(number), F32(float(number)), pickle.loads(pickle.dumps(number)), copy.copy(number)]:
        assert same.bits == bits
    assert eval(repr(number)).bits == bits


def test_it_mixes_with_pythons_numbers():
    assert F32(0.1) == 0.1 and (1 / F32(3)).bits == 0x3EAAAAAB and type(0.5 * F32(1)) is F32
    assert F32(1) - 2**-30 == 1 and F32.from_bits(1) == 0 and not F32.from_bits(1)
    assert F32(1) < math.inf and F32(1) not in [math.nan, "1"]
    assert {2: "two"}[F32(2)] == "two" and F32(0.1) == pytest.approx(0.1) and f"{F32(0.1)} {F32(2):.1f}" == "0.1 2.0"
    assert (F32(1.5).to_fixed(4), F32.from_fixed(24, 4)) == (24, 1.5)
    with pytest.raises(OverflowError, match="no float for inf"):
        F32(math.inf)
