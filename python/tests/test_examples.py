import re
import runpy

from conftest import ROOT

from twinstep import F32

first_difference = runpy.run_path(str(ROOT / "python/examples/cloud_port.py"))["first_difference"]


def test_the_port_of_the_clouds_agrees_with_the_demo(town):
    draws = town.read("randcnt")
    assert first_difference(town, 100, F32) is None
    assert town.read("randcnt") > draws


def test_a_port_that_parts_is_told_where(town):
    assert re.match(r"frame \d+: clouds\[\d+\]\.pos\[\d\] is ", first_difference(town, 100, float))
