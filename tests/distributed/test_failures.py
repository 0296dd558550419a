"""However a rank goes wrong, the job ends soon and says why."""

import os
import re

import pytest

LOOP = """
    kv = mx.kv.create("dist_sync")
    kv.init(0, nd.zeros(3))

    def train(steps):
        for _ in range(steps):
            kv.pushpull(0, gradient := nd.ones(3))
            gradient.wait_to_read()
"""


def seconds_after_the_fault(job):
    return job.ended - float(re.search(r"fault at ([\d.]+)", job.output)[1])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise ValueError('bad label')", "rank 1 ends the job: ValueError: bad label"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "Killed (signal 9)"),
    ],
)
def test_a_rank_fails_with_loader_workers_running(mpi_job, transport, fault, cause):
    source = f"""
    class Slow(mx.gluon.data.Dataset):
        def __len__(self):
            return 100

        def __getitem__(self, index):
            time.sleep(100 * (index > 0))
            return np.zeros(2, "float32")

    def start_loader():
        batches = iter(mx.gluon.data.DataLoader(Slow(), 1, num_workers=1))
        next(batches)
        return batches

    early = start_loader()
    {LOOP}
    late = start_loader()
    train(3)
    if RANK == 1:
        print(f"fault at {{time.time()}}", flush=True)
        {fault}
    train(1)
    """
    job = mpi_job(source, fails=True, **transport)
    assert cause in job.output and seconds_after_the_fault(job) < 10


def test_a_rank_raises_while_its_collective_and_a_thread_are_stuck(mpi_job):
    source = f"""{LOOP}
    if RANK == 0:
        time.sleep(100)
    mx.kv.distributed.collectives.ranks.GRACE = 0.2
    kv.pushpull(0, nd.ones(3))
    threading.Thread(target=time.sleep, args=[100]).start()
    print(f"fault at {{time.time()}}")
    raise KeyError("label")
    """
    job = mpi_job(source, fails=True)
    assert "KeyError: 'label'" in job.output and seconds_after_the_fault(job) < 10


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("open('missing')", "rank 1 ends the job: FileNotFoundError"), ("sys.exit()", "not every rank created its")],
)
def test_a_rank_ends_before_it_joins(mpi_job, fault, cause):
    seconds = "0.5" if "exit" in fault else "300"
    assert cause in mpi_job(f"    RANK and {fault}{LOOP}", fails=True, MXNET_KVSTORE_JOIN_SECONDS=seconds).output


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("train(2 + RANK)", "at call 4: rank 0 has reached the end of its program, but rank 1 sums key 0"),
        (
            "kv.init([1, 2], [nd.ones(2), nd.ones((2, 3 + RANK))])",
            "rank 0 initializes key 2 (float32, shape (2, 3)), but rank 1 initializes key 2 (float32, shape (2, 4))",
        ),
    ],
)
def test_ranks_disagree(mpi_job, transport, program, cause):
    assert cause in mpi_job(f"{LOOP}\n    {program}", fails=True, **transport).output


def test_a_skipped_collective_raises_on_every_rank_and_may_be_handled(mpi_job):
    source = f"""{LOOP}
    engine.push(lambda: 1 / RANK, writes=[gradient := nd.ones(3)])
    kv.pushpull(0, gradient)
    try:
        kv._barrier()
    except mx.MXNetError as error:
        print(f"caught {{error}}", flush=True)
    """
    assert mpi_job(source, fails=True).output.count("caught the ranks are out of step") == 2


def test_ctrl_c_interrupts_a_rank_that_waits_for_another(mpi_job):
    source = f"""{LOOP}
    if RANK == 0:
        time.sleep(100)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    print(f"fault at {{time.time()}}")
    train(1)
    """
    job = mpi_job(source, fails=True)
    assert "rank 1 ends the job: KeyboardInterrupt" in job.output and seconds_after_the_fault(job) < 10


def test_a_killed_job_leaves_no_shared_memory(mpi_job):
    source = f"""{LOOP}
    train(1)
    print("".join(line for line in open("/proc/self/maps") if "/dev/shm/" in line), flush=True)
    kv._barrier()
    os.kill(os.getpid(), signal.SIGKILL)
    """
    segments = re.findall(r"/dev/shm/\w+", mpi_job(source, fails=True).output)
    assert segments and not any(map(os.path.exists, segments))
