import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

import engine

ROOT = Path(engine.__file__).parents[1]
RUN = ["-m", "engine", "run"]


def python(*arguments, executable=sys.executable, cwd=ROOT, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
    command = [executable, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=100)
    return done.returncode, done.stdout, done.stderr


def script(folder, name, text):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


NAMES = """
import importlib.util, pickle, sys
assert importlib.util.find_spec("mxnet") and "engine" not in sys.modules
from mxnet.io.io import DataDesc
import mxnet as mx, mxnet.nd, mxnet.ndarray.ndarray, mxnet.engine, mxnet.tools.im2rec
from mxnet.img import imdecode
from mxnet.io import io as inner
from mxnet import *
import engine, io, random  # after the star, which binds these names too

assert mx.nd is engine.ndarray is sys.modules["mxnet.nd"] is nd and mx.engine is engine.engine
assert DataDesc is engine.io.DataDesc and imdecode is engine.image.imdecode and mx.cpu is engine.cpu
assert mx.__version__ == "1.9.1" != engine.__version__ and "nd" in dir(mx)
assert io.__name__ == "io" and random.__name__ == "random"
for name, module in list(sys.modules.items()):
    if name.startswith("mxnet."):
        assert sys.modules[module.__name__] is module and module.__spec__.name == module.__name__, name
        assert module.__name__.startswith("engine."), name
assert pickle.loads(b"cmxnet.ndarray.ndarray\\nNDArray\\n.") is engine.nd.NDArray
assert pickle.loads(b"cmxnet.recordio\\nIRHeader\\n.") is engine.recordio.IRHeader
assert mx.Context.__module__ == "mxnet.context" and mx.metric.ndarray is mx.nd
assert b"mxnet" not in (saved := pickle.dumps(mx.cpu(1))) and pickle.loads(saved) == mx.cpu(1)

assert importlib.util.find_spec("mxnet.tvmop") is None and not hasattr(mx, "tvmop")
for statement in ["import mxnet.tvmop", "from mxnet import tvmop", "from mxnet.io.absent import x", "mx.tvmop"]:
    try:
        exec(statement)
    except (ImportError, AttributeError) as error:
        assert "stands in for MXNet" in str(error), error
    else:
        sys.exit(statement)
"""


def test_mxnet_names_are_our_modules(tmp_path):
    assert python(*RUN, script(tmp_path, "names.py", NAMES)) == (0, "", "")


THREADS = """
import importlib, sys, threading

results, threads = [], []

def meanwhile(event, arguments):
    # While mxnet, and later engine.ndarray, is half imported, another thread asks for mxnet.nd or mxnet.img.
    names = {"engine._runtime": "mxnet.nd", "engine.ndarray.creation": "mxnet.img"}
    name = event == "import" and names.get(arguments[0])
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith("mxnet/__init__.py"):
        name = "mxnet.ndarray"  # before its first line has run
    if name:
        started = threading.Event()
        threads.append(threading.Thread(target=lambda: (started.set(), results.append(importlib.import_module(name)))))
        threads[-1].start()
        started.wait()
        threads[-1].join(0.1)  # it can end this soon only by failing

sys.addaudithook(meanwhile)
import mxnet.ndarray
for thread in threads:
    thread.join()
assert set(results) == {mxnet.ndarray, mxnet.image} and len(results) == 3, results
"""


def test_threads_may_import_at_once(tmp_path):
    assert python(*RUN, script(tmp_path, "threads.py", THREADS)) == (0, "", "")


def test_a_sitecustomize_of_the_user_still_runs(tmp_path):
    script(tmp_path, "sitecustomize.py", "answer = 42")
    program = script(tmp_path, "main.py", "import mxnet, sitecustomize; print(sitecustomize.answer)")
    assert python(*RUN, program, PYTHONPATH=str(tmp_path)) == (0, "42\n", "")


CHILDREN = """
import multiprocessing, os, subprocess, sys

def check():
    import mxnet.recordio, engine
    return mxnet.recordio is engine.recordio

if __name__ == "__main__":
    os.chdir("/")
    code = "import sys; assert 'engine' not in sys.modules; import mxnet.nd"
    subprocess.run([sys.executable, "-c", code], check=True)
    for method in ["spawn", "forkserver"]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(check)
"""


def test_child_processes_get_them_too(tmp_path):
    assert python(*RUN, script(tmp_path, "children.py", CHILDREN)) == (0, "", "")


@pytest.mark.parametrize(("ending", "as_module"), [("sys.exit(7)", False), ("1 / 0", False), ("1 / 0", True)])
def test_a_program_sees_what_python_shows_it(ending, as_module, tmp_path):
    text = (
        f"import sys, sitecustomize as s\nprint(sys.argv, __name__, __file__, sys.path[0], sys.flags, s.mine)\n{ending}"
    )
    path = script(tmp_path, "program.py", text)
    script(tmp_path, "sitecustomize.py", "mine = True")
    program = [*(["-m", "program"] if as_module else [path]), "--help", "-m", "a b"]
    plain = python("-O", *program, PYTHONPATH=str(tmp_path))
    assert plain[0] and plain[1]
    assert python("-Om", "engine", "run", *program, PYTHONPATH=str(tmp_path)) == plain


def test_a_module_runs_under_its_mxnet_name():
    assert "--pass-through" in python(*RUN, "-m", "mxnet.tools.im2rec", "--help")[1]


def test_a_programs_own_engine_module_is_explained(tmp_path):
    clash = script(tmp_path, "engine.py", "")
    assert f"taken by {clash}" in python(*RUN, script(tmp_path, "train.py", "import mxnet"))[2]


def test_dropin_switches_an_environment_and_spares_a_real_mxnet(tmp_path):
    venv.create(tmp_path, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path}))
    libraries = Path(np.__file__).parents[1]
    script(packages, "libraries.pth", str(libraries))
    there = {"executable": tmp_path / "bin/python"}
    version = ["-c", "import mxnet; print(mxnet.__version__)"]

    assert python("-m", "engine", "dropin", "on", **there)[0] == 0
    assert python("-I", *version, cwd="/", **there)[1] == "1.9.1\n"
    assert python("-m", "engine", "dropin", "off", **there)[0] == 0
    assert os.listdir(packages) == ["libraries.pth"]

    real = script(packages, "mxnet/__init__.py", "__version__ = 'real'")
    status, _, message = python("-m", "engine", "dropin", "on", **there)
    assert status == 1 and f"MXNet is installed at {real}" in message
    assert python(*RUN, *version, **there)[1] == "1.9.1\n"
    assert python(*version, **there)[1] == "real\n"
