"""Measures what driving the demo from Python costs, in CPU time. Each figure is the best of five."""

import time
from collections.abc import Callable

import twinstep

FRAMES, CALLS = 300, 100_000


def main() -> None:
    game = twinstep.Game("demo", hle={"all": "off"})
    game.run(300)
    start = game.snapshot()

    def seconds(work: Callable[[], object]) -> float:
        times = []
        for _ in range(5):
            game.restore(start)
            began = time.process_time()
            work()
            times.append(time.process_time() - began)
        return min(times)

    def step_and_look() -> None:
        for _ in range(FRAMES):
            game.run(1)
            game.read("plw.player->pos")
            game.screenshot()

    def call(count: int) -> None:
        for _ in range(count):
            game.call("fieldrand", 100)

    unbroken, stepped = seconds(lambda: game.run(FRAMES)), seconds(step_and_look)
    print(f"an unbroken run         {FRAMES / unbroken:9,.0f} frames a second")
    print(f"with a read and picture {FRAMES / stepped:9,.0f} frames a second, {stepped / unbroken:.2f} times the cost")
    print(f"a small call            {CALLS / seconds(lambda: call(CALLS)):9,.0f} a second")
    game.hook("fieldrand", lambda g, limit: g.read("seed") % limit, mode="native")
    print(f"one to a Python twin    {CALLS / 10 / seconds(lambda: call(CALLS // 10)):9,.0f} a second")


if __name__ == "__main__":
    main()
