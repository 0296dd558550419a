"""A C program that embeds Python calls the engine from native threads, and forks meanwhile."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from sysconfig import get_config_var

import pytest

HERE = Path(__file__).parent
COMPILER = shlex.split(os.environ.get("CC", "cc"))
FORKS = 18  # by each of two threads; a third of the children use the engine


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("embedding") / "host"
    folders = [get_config_var("LIBDIR"), get_config_var("LIBPL")]
    library = f"python{get_config_var('LDVERSION')}"
    if not any(Path(folder, f"lib{library}{suffix}").exists() for folder in folders for suffix in (".so", ".a")):
        pytest.skip(f"this Python was installed without lib{library}")
    command = [*COMPILER, HERE / "host.c", "-o", program, "-pthread"]
    command += [f"-I{get_config_var('INCLUDEPY')}", *[f"-L{folder}" for folder in folders], f"-Wl,-rpath,{folders[0]}"]
    command += [f"-l{library}"]
    command += [flag for name in ("LIBS", "SYSLIBS", "LINKFORSHARED") for flag in shlex.split(get_config_var(name))]
    subprocess.run(command, check=True)
    return program


def test_native_threads_and_forks_from_c(host, run_program, engine_type):
    command = [str(host), sys.executable, str(FORKS)]
    launcher = f"import os; os.execv({command[0]!r}, {command!r})"
    path = os.pathsep.join([str(HERE), str(HERE.parent.parent)])
    result = run_program(launcher, MXNET_ENGINE_TYPE=engine_type, PYTHONPATH=path, PYTHONFAULTHANDLER=1)
    assert result.stdout.splitlines() == ["child ok"] * (2 * FORKS // 3) + ["parent ok"]
    assert result.stderr == ""


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later versions renew the lock before the child takes it")
def test_a_fork_while_an_engine_thread_enters_python(run_program, tmp_path):
    library = tmp_path / "slow_first_lock.so"
    subprocess.run([*COMPILER, "-shared", "-fPIC", HERE / "slow_first_lock.c", "-o", library, "-ldl"], check=True)
    source = """
        import ctypes, os

        def start_a_thread():
            engine.push(int)
            while not ctypes.c_int.in_dll(ctypes.pythonapi, "threads_stalled").value:
                pass

        os.register_at_fork(before=start_a_thread)  # older than the engine's hook, so it runs after the drain
        import engine

        if os.fork() == 0:
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    run_program(source, deadline=20, LD_PRELOAD=f"{os.environ.get('LD_PRELOAD', '')} {library}")
