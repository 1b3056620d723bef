"""Holds a Python port of the demo's clouds to the demo, frame by frame.

    python cloud_port.py                  # the port agrees, bit for bit
    python cloud_port.py --host-floats    # with Python's floats it parts, and this says where

The port takes its first state from the game. From then on it is given only the player's position.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import twinstep
from twinstep import F32

MIST, SEA_OF_CLOUD, DUST, CLOSE_MIST = range(4)
IN_TOWN = 240


class Weather:
    """The port. It leaves out the dust, which follows the ground."""

    def __init__(self, game: twinstep.Game, real: Callable[[float], float]) -> None:
        self.real = real
        self.seed: int = game.read("seed")
        self.clouds = {n: cloud for n, cloud in enumerate(game.read("clouds")) if cloud["type"] != DUST}
        for n, cloud in self.clouds.items():
            cloud["patterns"] = game.read(f"clouds[{n}].eff->patNum")
            cloud["pos"] = [real(axis) for axis in cloud["pos"]]
            cloud["angle"], cloud["step"] = real(cloud["angle"]), real(cloud["step"])
        world = game.view("worldman")
        self.extents = [(real(world.minX), real(world.maxX)), (real(world.minY), real(world.maxY))]

    def variables(self) -> Iterator[tuple[str, float]]:
        """Each variable, by its path in the game."""
        for n, cloud in self.clouds.items():
            yield from ((f"clouds[{n}].{field}", cloud[field]) for field in ["angle", "pattern", "speed"])
            yield from ((f"clouds[{n}].pos[{axis}]", cloud["pos"][axis]) for axis in range(3))
        yield "seed", self.seed

    def move(self, player: list[float]) -> None:
        for cloud in self.clouds.values():
            cloud["pattern"] = (cloud["pattern"] + 1) % cloud["patterns"]
            cloud["angle"] += cloud["step"]
            if cloud["angle"] == 360:
                cloud["angle"] = self.real(0)
            pos = cloud["pos"]
            if cloud["type"] == SEA_OF_CLOUD:
                pos[1] -= cloud["speed"]
                has_left = pos[1] < -25000
            else:
                pos[0] += cloud["speed"]
                has_left = self.distance(pos, player) > (5000 if cloud["type"] == MIST else 3000)
            if has_left:
                self.place(cloud, player)

    def place(self, cloud: dict[str, Any], player: list[float]) -> None:
        if cloud["type"] == MIST:
            pos = [self.around(span) + axis for span, axis in zip([5000, 5000, 400], player, strict=False)]
            speed = self.below(15) + 5
        elif cloud["type"] == SEA_OF_CLOUD:
            pos = [self.around(25000), self.around(25000), self.real(-800 - self.below(300))]
            speed = self.below(100) + 100
        else:
            pos = [self.either_side(player[0]), self.either_side(player[1]), self.around(400) + player[2]]
            speed = self.below(15) + 20
        cloud.update(pos=pos, speed=speed, angle=self.real(self.below(360)), pattern=self.below(cloud["patterns"]))

    def distance(self, pos: list[float], player: list[float]) -> float:
        """On a map whose edges wrap. The game takes the root in double precision."""
        x, y = (self.wrap(pos[axis] - player[axis], *self.extents[axis]) for axis in range(2))
        return self.real(math.sqrt(x * x + y * y))

    @staticmethod
    def wrap(offset: float, low: float, high: float) -> float:
        middle = (low + high) / 2
        if offset < low - middle:
            return offset + (high - low)
        return offset + (low - high) if offset > high - middle else offset

    def below(self, limit: int) -> int:
        self.seed = (self.seed * 109 + 1021) % 2**32 % 0xFFFFFFFE
        return self.seed % limit

    def around(self, span: int) -> float:
        return self.real(self.below(span) - span // 2)

    def either_side(self, centre: float) -> float:
        away = self.below(1000) + 500
        return centre + away if self.below(100) > 50 else centre - away


def run_to_breakpoint(game: twinstep.Game) -> None:
    for _ in range(10):
        if game.resume().kind == "breakpoint":
            return
    raise RuntimeError("the demo has left its town")


def first_difference(game: twinstep.Game, frames: int, real: Callable[[float], float]) -> str | None:
    """Compares the two whenever the game is about to move its weather, which is every other frame."""
    game.set_breakpoint("weatherMove")
    run_to_breakpoint(game)
    port, last_frame = Weather(game, real), game.frame + frames
    while game.frame < last_frame:
        port.move([real(axis) for axis in game.read("plw.player->pos")])
        run_to_breakpoint(game)
        for path, ours in port.variables():
            # As plain floats, since beside an F32 a double would be rounded first.
            if float(theirs := game.read(path)) != float(ours):
                return f"frame {game.frame}: {path} is {float(theirs)} in the game, and {float(ours)} in the port"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--host-floats", action="store_true", help="work in Python's floats, not the console's")
    arguments = parser.parse_args()
    game = twinstep.Game("demo", hle={"all": "off"})
    game.run(IN_TOWN)
    difference = first_difference(game, arguments.frames, float if arguments.host_floats else F32)
    print(difference or f"the port agrees with the demo for {arguments.frames} frames")
    return 1 if difference else 0


if __name__ == "__main__":
    sys.exit(main())
