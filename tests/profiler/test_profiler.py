import json
import threading
from collections import defaultdict
from itertools import pairwise

import pytest

import engine
from engine import nd, profiler

ODD_NAME = 'a "name" \\ </script>\n{} %s é \udc80'


@pytest.fixture
def path(tmp_path):
    nd.waitall()
    profiler.set_config(filename=tmp_path / "trace.json")
    profiler.dumps(reset=True)
    yield tmp_path / "trace.json"
    profiler.dump()


def record(path, work, **options):
    profiler.set_config(filename=path, **options)
    profiler.set_state("run")
    work()
    nd.waitall()
    profiler.dump()
    return json.loads(path.read_text())["traceEvents"]


def spans(events, category=None):
    return [each for each in events if each["ph"] == "X" and category in (None, each["cat"])]


def names(events, category=None):
    return [each["name"] for each in sorted(spans(events, category), key=lambda each: each["ts"])]


def arrows(events):
    """Each arrow's two spans, found as a viewer finds them: the innermost one around each end."""
    ends = defaultdict(dict)
    for end in (each for each in events if each["ph"] in "sf"):
        around = [s for s in spans(events) if s["tid"] == end["tid"] and s["ts"] <= end["ts"] <= s["ts"] + s["dur"]]
        ends[end["id"]][end["ph"]] = min(around, key=lambda span: span["dur"])["name"]
    return {(each["s"], each["f"]) for each in ends.values()}


def counts():
    return {name: row["Count"] for name, row in json.loads(profiler.dumps(format="json"))["Time"]["operator"].items()}


def test_brief_and_queued_operators_are_each_counted_once(path):
    small, large = nd.ones(4), nd.ones((200, 200))
    nd.waitall()
    events = record(path, lambda: [(nd.exp(small), nd.dot(large, large)) for _ in range(25)])
    assert counts() == {"exp": 25, "dot": 25}
    assert {(each["name"], "inline" in each["args"]) for each in spans(events, "operator")} == {
        ("exp", True),
        ("dot", False),
    }
    assert all(each["dur"] > 0 for each in spans(events, "operator") if each["name"] == "dot")


def test_fused_operators_are_one_span_that_names_them_all(path):
    x, gate = nd.ones(100_000), threading.Event()
    nd.waitall()

    def work():
        engine.push(gate.wait, writes=[x], name="gate")
        nd.sum(nd.tanh(nd.exp(x) * 2))
        gate.set()

    events = record(path, work)
    assert names(events, "operator") == ["fused(exp, multiply, tanh)", "sum"]
    assert arrows(events) == {("gate", "fused(exp, multiply, tanh)"), ("fused(exp, multiply, tanh)", "sum")}


def test_arrows_are_the_dependencies_and_nothing_else(path):
    def work():
        a, b = engine.Var(), engine.Var()
        for name, reads, writes in [("w", [], [a]), ("r1", [a], []), ("r2", [a], [b]), ("x", [], [a]), ("y", [], [])]:
            engine.push(int, reads=reads, writes=writes, name=name)
        nd.tanh(nd.exp(nd.sin(nd.array([1]))))

    expected = {("w", "r1"), ("w", "r2"), ("w", "x"), ("r1", "x"), ("r2", "x"), ("sin", "exp"), ("exp", "tanh")}
    assert arrows(record(path, work)) == expected


def test_spans_nest_on_named_lanes_and_counters_follow_the_work(path):
    def work():
        x = nd.ones((500, 500))
        for _ in range(5):
            engine.push(nd.dot(x, x).asnumpy).result()

    events = record(path, work)
    lanes = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    assert {lanes[each["tid"]].rstrip(" 0123456789") for each in spans(events, "Python task")} == {"task thread"}
    for tid in lanes:
        own = sorted((each["ts"], each["ts"] + each["dur"]) for each in spans(events) if each["tid"] == tid)
        assert all(second[0] >= first[1] - 0.002 or second[1] <= first[1] for first, second in pairwise(own))
    pending = [each["args"]["value"] for each in events if each["name"] == "pending tasks"]
    memory = [each["args"]["value"] for each in events if each["name"] == "Memory: cpu/0"]
    assert max(pending) > 0 == pending[-1]
    assert max(memory) - min(memory) >= 500 * 500 * 4


def test_a_wait_names_the_line_that_waited(path):
    def work():
        gate = threading.Event()
        with pytest.raises(TimeoutError):
            engine.push(gate.wait).result(0.02)
        gate.set()

    (wait,) = [each for each in spans(record(path, work), "wait") if each["name"] == "wait for a result"]
    assert wait["args"]["line"] == f"{__file__}:{work.__code__.co_firstlineno + 3}"
    assert wait["dur"] >= 20_000


def test_users_marks_and_names_stay_text(path):
    def work():
        domain = profiler.Domain(ODD_NAME)
        ranges = [domain.new_task(ODD_NAME), domain.new_frame("frame"), profiler.Event("event")]
        for step in ("start", "stop"):
            for each in ranges:
                getattr(each, step)()
        counter = domain.new_counter("items", 3)
        counter += 4
        counter.decrement()
        domain.new_marker("here").mark("thread")
        engine.push(int, name=ODD_NAME)

    events = record(path, work)
    expected = [(ODD_NAME, ODD_NAME), ("frame", f"{ODD_NAME},frame"), ("event", "event")]
    for phase in "be":
        assert [(each["name"], each["cat"]) for each in events if each["ph"] == phase] == expected
    assert [each["args"]["value"] for each in events if each["name"] == "items"] == [3, 7, 6]
    assert [(each["name"], each["s"]) for each in events if each["ph"] == "i"] == [("here", "t")]
    assert names(events, "Python task") == [ODD_NAME]
    statistics = json.loads(profiler.dumps(format="json"))
    assert statistics["Time"][ODD_NAME][ODD_NAME]["Count"] == 1
    assert statistics["Counter"][ODD_NAME]["items"] == {"Count": 3, "Min": 3, "Max": 7, "Avg": 5.333333}


def test_pause_dump_and_reset(path):
    x = nd.ones(2)
    profiler.set_state("run")
    nd.exp(x)
    profiler.pause()
    nd.log(x)
    profiler.resume()
    profiler.dump(finished=False)
    assert names(json.loads(path.read_text())["traceEvents"]) == ["exp"]
    nd.tanh(x), nd.tanh(x)
    profiler.dump()
    nd.sin(x)
    profiler.dump()
    assert names(json.loads(path.read_text())["traceEvents"]) == ["exp", "tanh", "tanh"]
    for ascending in (False, True):
        table = profiler.dumps(reset=ascending, sort_by="count", ascending=ascending)
        assert (table.index("\nexp ") < table.index("\ntanh ")) == ascending
    assert "tanh" not in profiler.dumps()


def test_options_choose_what_is_recorded(path):
    def work():
        nd.norm(nd.ones((300, 300))).asnumpy()
        engine.push(int).result()

    def kinds(**options):
        return {each["cat"] for each in record(path, work, **options) if each["ph"] in "XC"} - {"help", "kernel"}

    everything = {"operator", "Python task", "wait", "engine", "Device Storage"}
    assert kinds(profile_all=True, profile_api=False) == everything
    assert kinds(profile_api=False, profile_memory="false") == {"operator", "Python task"}
    assert kinds(profile_imperative=False) == everything - {"operator", "Python task"}


def test_a_thread_that_shows_only_kernels_has_a_name(path):
    x = nd.ones((300, 300))
    events = record(path, lambda: nd.norm(x).asnumpy(), profile_imperative=False, profile_api=False)
    lanes = {each["tid"] for each in events if each.get("cat") == "kernel"}
    assert lanes and lanes <= {each["tid"] for each in events if each["name"] == "thread_name"}


def test_a_failed_dump_loses_nothing(path):
    profiler.set_config(filename=path.parent / "missing" / "trace.json")
    profiler.set_state("run")
    nd.exp(nd.array([1]))
    with pytest.raises(FileNotFoundError):
        profiler.dump()
    profiler.set_config(filename=path)
    profiler.dump()
    assert names(json.loads(path.read_text())["traceEvents"]) == ["exp"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: profiler.set_config(file="x"), "no option 'file'"),
        (lambda: profiler.set_config(profile_all="yes please"), "True or False"),
        (lambda: profiler.set_config(dump_period=0), "positive"),
        (lambda: profiler.set_state("go"), "run, stop"),
        (lambda: profiler.pause("server"), "no server"),
        (lambda: profiler.dumps(sort_by="name"), "sort_by"),
        (lambda: profiler.Event("e").stop(), "without being started"),
        (lambda: profiler.Domain("d").new_marker("m").mark("all"), "scope"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, engine.MXNetError), match=message):
        call()


def test_the_timeline_is_bounded_and_saved_at_exit_by_the_parent_alone(run_program, path):
    source = f"""
        import json, os, sys
        from engine import nd, profiler

        profiler.set_config(filename={str(path)!r})
        x = nd.ones(2)
        for _ in range(5000):
            nd.exp(x)
        nd.tanh(x)
        assert json.loads(profiler.dumps(format="json"))["Time"]["operator"]["exp"]["Count"] == 5000
        if not os.fork():
            nd.sin(x)
            sys.exit()
        os.wait()
        assert not os.path.exists({str(path)!r}) and not os.path.exists("profile.json")
    """
    result = run_program(source, MXNET_PROFILER_AUTOSTART=1, MXNET_PROFILER_MAX_RECORDS=100)
    kept = names(json.loads(path.read_text())["traceEvents"], "operator")
    assert 10 < len(kept) < 100 and kept[-1] == "tanh"
    assert "oldest records" in result.stderr


def test_continuous_dump_leaves_a_file_when_the_program_dies(run_program, path):
    source = f"""
        import os, time
        from pathlib import Path
        from engine import nd, profiler

        path = Path({str(path)!r})
        profiler.set_config(filename=path, continuous_dump=True, dump_period=0.01)
        profiler.set_state("run")
        nd.exp(nd.array([1]))
        while not (path.exists() and '"exp"' in path.read_text()):
            time.sleep(0.01)
        profiler.pause()
        os._exit(0)
    """
    run_program(source)
    assert names(json.loads(path.read_text())["traceEvents"]) == ["exp"]


@pytest.mark.parametrize("symbolic", [True, False])
def test_a_graph_is_one_task_whose_kernels_are_named_after_its_operators(path, symbolic):
    layer = engine.sym.Convolution(engine.sym.var("data"), kernel=(3, 3), num_filter=4)
    executor = engine.sym.softmax(layer).simple_bind(engine.cpu(), data=(2, 3, 8, 8))
    head = nd.ones((2, 4, 6, 6))
    nd.waitall()

    def work():
        nd.exp(executor.forward(is_train=True)[0])
        executor.backward(head)

    events = record(path, work, profile_symbolic=symbolic, profile_imperative=not symbolic)
    if symbolic:
        assert names(events, "operator") == ["graph", "graph_backward"]
        assert {"Convolution", "softmax", "Convolution_backward"} <= set(names(events, "kernel"))
    else:
        assert "exp" in names(events) and not {"graph", "Convolution"} & set(names(events))
