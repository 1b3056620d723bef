import os
import shutil
import subprocess
from pathlib import Path

import pytest

import twinstep

ROOT = Path(__file__).parents[2]
FLAGS = (
    "-march=r5900 -mhard-float -msingle-float -mno-llsc -mno-abicalls -fno-pic -G0 -ffreestanding -fno-stack-protector"
)
ABIS = {"eabi": ("-mabi=eabi -mgp64 -mlong32", "elf32ltsmip"), "n32": ("-mabi=n32", "elf32ltsmipn32")}


def skip(reason):
    """Under CI=true no check may be left out."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def town_state():
    with twinstep.Game("demo", hle={"all": "off"}) as game:
        game.run(240)
        return game.snapshot()


@pytest.fixture
def town(town_state):
    with twinstep.Game("demo", hle={"all": "off"}, state=town_state) as game:
        yield game


@pytest.fixture(scope="session", params=ABIS)
def elf(request, tmp_path_factory):
    """The engine's test program and `types.c`, as GCC builds them for each convention. Beside it is `bare.elf`."""
    if not shutil.which("mipsel-linux-gnu-gcc"):
        skip("mipsel-linux-gnu-gcc is not installed")
    folder, (abi, emulation) = tmp_path_factory.mktemp(request.param), ABIS[request.param]
    shutil.copy(ROOT / "hle/tests/hle/compiled/program.c", folder)
    shutil.copy(Path(__file__).with_name("types.c"), folder)
    for line in [
        f"gcc {abi} {FLAGS} -O2 -g -c program.c types.c",
        "objcopy -R .MIPS.abiflags -R .reginfo program.o",
        "objcopy -R .MIPS.abiflags -R .reginfo types.o",
        f"ld -m {emulation} -N -Ttext=0x100000 -e __start program.o types.o -o program.elf",
        "objcopy --strip-debug program.elf bare.elf",
    ]:
        subprocess.run(f"mipsel-linux-gnu-{line}".split(), cwd=folder, check=True)
    return folder / "program.elf"


@pytest.fixture
def compiled(elf):
    with twinstep.Game(elf) as game:
        game.run(2)
        yield game


@pytest.fixture
def bare(elf):
    with twinstep.Game(elf.with_name("bare.elf")) as game:
        game.run(2)
        yield game
