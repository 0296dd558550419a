"""The profiler's lanes for streams."""

import itertools
import json
import time

import pytest

import engine
from engine import nd, profiler
from engine.profiler import _session
from tests.gpu.support import enqueued, other_gpu


@pytest.fixture
def lanes(tmp_path, monkeypatch):
    """A function that dumps the profile, and gives the streams' spans by the name of their lane."""
    nd.waitall()
    monkeypatch.setattr(_session, "current", _session.Session())
    profiler.set_config(filename=tmp_path / "profile.json")

    def dumped():
        profiler.dump(finished=False)
        events = json.loads((tmp_path / "profile.json").read_text())["traceEvents"]
        names = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
        found = {}
        for each in events:
            if each.get("cat") == "GPU stream":
                found.setdefault(names[each["tid"]], []).append(each)
        return found

    yield dumped
    profiler.set_state("stop")


def test_each_stream_has_a_lane_on_the_hosts_clock(lanes):
    host, other = nd.ones((8, 8)), other_gpu()
    profiler.set_state("run")
    began = time.monotonic_ns() / 1e3
    x = host.copyto(engine.gpu())
    for _ in range(3):
        x = nd.dot(x, x)
    assert x.asnumpy()[0, 0] == 8**7
    x.copyto(other)
    nd.waitall()
    ended = time.monotonic_ns() / 1e3
    found = lanes()
    assert [each["name"] for each in found["gpu(0) compute"]].count("dot") == 3
    assert found["gpu(0) uploads"][0]["name"] == found["gpu(0) downloads"][0]["name"] == "copy to or from the host"
    if other != engine.gpu():
        assert [each["name"] for each in found["gpu(1) uploads"]] == ["copy between GPUs"]
    for spans in found.values():
        # Tying the two clocks together can only make a span early, by as long as the host is held up in doing so.
        assert all(began - 1e6 < each["ts"] <= each["ts"] + each["dur"] <= ended for each in spans)
        assert all(one["ts"] + one["dur"] <= other["ts"] + 0.01 for one, other in itertools.pairwise(spans))
    assert json.loads(profiler.dumps(format="json"))["Time"]["GPU stream"]["dot"]["Count"] == 3


def test_a_span_appears_when_the_device_has_run_it_and_a_dump_does_not_wait(lanes, double):
    x = nd.ones((8, 8), engine.gpu())
    nd.dot(x, x).wait_to_read()
    profiler.set_state("run")
    with double.streams.stalled():
        nd.dot(x, x)
        enqueued()
        assert not lanes()
    nd.waitall()
    assert [each["name"] for each in lanes()["gpu(0) compute"]] == ["dot"]


def test_events_are_recorded_only_while_profiling_and_are_used_again(lanes, double):
    def step():
        """How many timing events it makes and records."""
        before = double.streams.counts.copy()
        nd.dot(x, x).wait_to_read()
        lanes()
        return [double.streams.counts[what] - before[what] for what in ("timing events", "timings")]

    x = nd.ones((8, 8), engine.gpu())
    assert step() == [0, 0]
    profiler.set_state("run")
    step()
    assert step() == [0, 3]
    profiler.pause()
    assert step() == [0, 0]
