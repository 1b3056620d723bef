"""Compiles and links each guest program, and lays out the discs."""

from pathlib import Path

from . import data, irx, iso, metrowerks, vuasm
from .art import movie, music
from .elf import Elf, padded
from .toolchain import DEBUG, EE, IOP, ROOT, compile_all, link, sources

BOOT_NAME = "TWIN_000.01"
SYSTEM_CNF = f"BOOT2 = cdrom0:\\{BOOT_NAME};1\r\nVER = 1.00\r\nVMODE = NTSC\r\n".encode()


def microcode(work: Path, folder: str) -> Path:
    """Writes an assembly file with NAMEMicrocode for each NAME.vsm."""
    lines = [".section .rodata"]
    for source in sources(f"{folder}/*.vsm"):
        symbol = f"{source.stem}Microcode"
        (work / symbol).write_bytes(vuasm.upload_chain(vuasm.assemble(str(source), (ROOT / source).read_text())))
        lines += [
            ".align 4",
            f".globl {symbol}",
            f".type {symbol}, @object",
            f'{symbol}: .incbin "{symbol}"',
            f".size {symbol}, . - {symbol}",
        ]
    (work / "microcode.s").write_text("\n".join([*lines, ""]))
    return work / "microcode.s"


def demo_objects(work: Path) -> list[str]:
    patch = compile_all(work, "patch", sources("sdk/patch/*.[cS]"), [*EE, "-G0"])
    (work / "alarm.bin").write_bytes(Elf(link(work, "alarm.elf", "sdk/patch/alarm.ld", patch)).section(".patch").data)
    flags = [*EE, *DEBUG, "-Idemo/main"]
    return [
        *compile_all(
            work, "main", [*sources("sdk/*.[cS]", "demo/main/*.c"), microcode(work, "demo/main")], [*flags, "-G8"]
        ),
        *compile_all(work, "town", sources("demo/town/*.c", "demo/highland/*.c"), [*flags, "-G0"]),
        *compile_all(work, "title", sources("demo/title/*.c"), [*flags, "-G0"]),
    ]


def later(work: Path, objects: list[str]) -> bytes:
    """The demo's code, with the functions that Outbreak and Quarantine change as they have them."""
    changed = sources("demo/main/light.c", "demo/town/cloud.c", "demo/town/water.c")
    replaced = {f"{source.parent.name}_{source.stem}.o" for source in changed}
    kept = [name for name in objects if name not in replaced and not name.startswith("title_")]
    own = compile_all(work, "later", changed, [*EE, *DEBUG, "-Idemo/main", "-G0", "-DLATER_VOLUME=1"])
    return link(work, "later.elf", "demo/later.ld", [*kept, *own])


def timing(work: Path) -> bytes:
    files = sources("sdk/start.S", "sdk/syscalls.S", "sdk/libc.c", "sdk/deci2.c", "timing/*.[cS]")
    return link(
        work,
        "timing.elf",
        "timing/timing.ld",
        compile_all(work, "timing", [*files, microcode(work, "timing")], [*EE, "-G0"]),
    )


def iop_module(work: Path, name: str) -> bytes:
    objects = compile_all(work, name, sources(f"iop/{name}/*.[cS]"), IOP)
    return irx.module(Elf(link(work, f"{name}.elf", "iop/module.ld", objects, ["-q"])))


def disc(work: Path, objects: list[str], shared: dict[str, bytes], relinked: bool) -> bytes:
    """A relinked disc has every function elsewhere, in another order, and no symbols: a later volume's case."""
    gap, base = (0x1280, 0x413800) if relinked else (0, 0x400800)
    flags = ["-q", f"--defsym=MAIN_GAP={gap}", f"--defsym=OVERLAY_BASE={base}"]
    linked = Elf(
        link(work, "relinked.elf" if relinked else "demo.elf", "demo/demo.ld", objects[:: -1 if relinked else 1], flags)
    )
    overlays = {f"DATA/{name.upper()}.PRG": metrowerks.overlay(linked, name) for name in metrowerks.OVERLAYS}
    return iso.image(
        work, {"SYSTEM.CNF": SYSTEM_CNF, BOOT_NAME: metrowerks.boot_elf(linked, relinked), **overlays, **shared}
    )


def build_all(work: Path) -> dict[str, bytes]:
    """Every file of built/, by name."""
    objects = demo_objects(work)
    shared = {
        "IOPRP243.IMG": irx.romdir(
            {"RELEASE": (0x0101, iop_module(work, "release")), "LOADFILE": (0x0201, iop_module(work, "loadfile"))},
            "20000101-000000,conffile,ioprp243.img,twinstep",
        ),
        "MODULES/SIOBUS.IRX": iop_module(work, "siobus"),
        "MODULES/SOUND.IRX": iop_module(work, "sound"),
        "DATA/SNDDATA.BIN": music.bank(),
        "PSS/LOGO.M2V": padded(movie.build(), 2048),
        **data.build(),
        "VOICE/FOUNTAIN.PCM": music.fountain(),
    }
    return {
        "demo.iso": disc(work, objects, shared, relinked=False),
        "relinked.iso": disc(work, objects, shared, relinked=True),
        "later.elf": later(work, objects),
        "timing.elf": timing(work),
    }
