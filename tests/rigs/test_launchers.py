"""Ranks under the real launchers: Slurm's PMI-2 and PMIx on two nodes, Open MPI, and MPICH's Hydra."""

import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, simulated, write
from support.machines import machine
from support.slurm import Cluster
from support.training import check_results, training_step

RANK = BUILD / "tests/rank"
LAUNCHERS = {
    "srun-pmi2": ["srun", "--mpi=pmi2", "--nodes=2"],
    "srun-pmix": ["srun", "--mpi=pmix", "--nodes=2"],
    "open-mpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"],
    "hydra": ["mpiexec.hydra"],
}
each_launcher = pytest.mark.parametrize("launcher", LAUNCHERS)


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as home, Cluster(Path(home)) as running:
        yield running


@pytest.fixture
def launch(cluster, rocstrap):
    """Starts `words` on that many ranks, in the cluster's network."""

    def run(launcher, ranks, *words, seconds=60, **variables):
        # On SIGTERM, a launcher that hangs takes its ranks along.
        command = [*cluster.prefix, "timeout", "-k5", str(seconds), *LAUNCHERS[launcher], "-n", str(ranks), *words]
        # The launchers' sockets need a short path.
        with tempfile.TemporaryDirectory() as short:
            env = {**rocstrap.env, **cluster.env, "TMPDIR": short, **variables}
            pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
            return subprocess.run(command, env=env, cwd=rocstrap.directory, **pipes)

    return run


def lines(done):
    assert done.returncode == 0, done.stderr
    return sorted(done.stdout.splitlines())


def script(text):
    """In `text`, $0 is the program of one rank, and $RANK its number."""
    return "sh", "-c", f"RANK=${{PMI_RANK:-$PMIX_RANK}}; {text}", RANK


@each_launcher
def test_every_rank_gets_every_value(launch, launcher):
    assert lines(launch(launcher, 4, RANK, "exchange", "a")) == [f"a {rank} of 4" for rank in range(4)]


@each_launcher
def test_the_ranks_of_eight_full_nodes_meet(launch, launcher):
    crowding = ["--overcommit"] if launcher.startswith("srun") else []
    assert lines(launch(launcher, 64, *crowding, RANK, "stay", "0")) == []


@each_launcher
def test_signs_of_life_keep_coming(launch, launcher):
    assert lines(launch(launcher, 3, RANK, "stay", "3", ROCSTRAP_RANK_TIMEOUT="2")) == []


@pytest.mark.parametrize(("launcher", "late"), [("srun-pmix", 0), ("srun-pmix", 2), ("open-mpi", 0)])
def test_a_late_rank_is_waited_for(launch, launcher, late):
    done = launch(launcher, 3, *script(f'[ "$RANK" = {late} ] && sleep 2; "$0" exchange a'))
    assert len(lines(done)) == 3


@each_launcher
def test_a_rank_that_never_comes_is_named(launch, launcher):
    done = launch(launcher, 3, *script('[ "$RANK" = 2 ] && exec sleep 2; "$0" stay 0'), ROCSTRAP_MEET_TIMEOUT="1")
    assert done.returncode != 0
    assert "rank 2 of 3 never came" in done.stderr


@each_launcher
def test_a_rank_that_stops_dead_is_named(launch, rocstrap, launcher):
    # No launcher notices such a rank, so its own shell ends it in the end. Slurm's PMIx takes 10 s to leave.
    seconds = 15 if launcher == "srun-pmix" else 6
    # The message goes to a file, because an srun that kills the step may drop its last output.
    words = script(f'[ "$RANK" = 1 ] && exec timeout -s KILL {seconds} "$0" freeze 1; "$0" freeze 1 2>errors')
    ending = ["--kill-on-bad-exit"] if launcher.startswith("srun") else []
    done = launch(launcher, 2, *ending, *words, ROCSTRAP_RANK_TIMEOUT="1")
    assert done.returncode != 0
    assert "rank 1 has died" in (rocstrap.directory / "errors").read_text()


@pytest.mark.parametrize("launcher", ["srun-pmix", "open-mpi"])
def test_a_second_program_under_one_pmix_sees_no_key_of_the_first(launch, launcher):
    done = launch(launcher, 2, *script('"$0" exchange a && "$0" exchange b'))
    assert lines(done) == ["a 0 of 2", "a 1 of 2", "b 0 of 2", "b 1 of 2"]


@pytest.mark.parametrize("launcher", ["srun-pmi2", "hydra"])
def test_a_second_program_under_one_pmi2_is_refused_with_a_remedy_that_works(launch, launcher):
    words = script('"$0" exchange a && "$0" exchange b')
    assert "PMI-2 serves one program" in launch(launcher, 2, *words).stderr
    assert len(lines(launch(launcher, 2, *words, RENDEZVOUS="meet"))) == 4


def test_pmix_alone_tells_the_number_of_ranks(launch):
    done = launch("open-mpi", 2, "env", "-u", "OMPI_COMM_WORLD_RANK", RANK, "exchange", "a")
    assert lines(done) == ["a 0 of 2", "a 1 of 2"]


@pytest.mark.parametrize("kind", ["none", "cray_shasta"])
def test_srun_with_no_service_needs_a_folder(launch, kind):
    words = f"--mpi={kind}", RANK, "exchange", "a"
    assert "neither PMI-2 nor PMIx" in launch("srun-pmi2", 2, *words).stderr
    assert lines(launch("srun-pmi2", 2, *words, RENDEZVOUS="meet")) == ["a 0 of 2", "a 1 of 2"]


@pytest.mark.parametrize("launcher", ["open-mpi", "hydra"])
def test_an_mpi_launcher_within_a_slurm_job(cluster, launcher, tmp_path):
    inner = [*LAUNCHERS[launcher], "-n", "3", RANK, "exchange", "a"]
    write(tmp_path, {"job": f"#!/bin/sh\nexec {shlex.join(map(str, inner))}\n"})
    printed = cluster("salloc", "--nodes=1", "--ntasks=3", "sh", tmp_path / "job")
    assert sorted(printed.splitlines()) == [f"a {rank} of 3" for rank in range(3)]


@pytest.mark.parametrize("flags", [[], ["--gpus-per-node=2"], ["--gpus-per-task=1"]], ids=str)
def test_each_task_takes_its_own_gpu_of_its_node(launch, root, flags):
    sysroot = machine(root, "gfx942", "gfx942")
    done = launch("srun-pmi2", 4, "--ntasks-per-node=2", *flags, RANK, "gpus", sysroot)
    assert lines(done) == ["0 0000:03:00.0", "1 0000:04:00.0", "2 0000:03:00.0", "3 0000:04:00.0"]


@pytest.mark.parametrize(
    ("launcher", "ranks", "flags", "gpus_per_machine", "devices"),
    [
        ("srun-pmi2", 2, ["--gpus-per-node=2"], 2, 4),
        ("srun-pmix", 3, ["--gpus-per-task=1"], 2, 3),
        ("open-mpi", 2, [], 4, 4),
        ("hydra", 2, [], 3, 2),
    ],
)
def test_a_training_step_matches_jax(launch, rocstrap, launcher, ranks, flags, gpus_per_machine, devices):
    step = training_step(devices)
    run = "rocstrap", "run", "--distributed", step / "program.bin", "--input", step / "inputs", "--output-dir", "out"
    words = simulated.command(["gfx942"] * gpus_per_machine, run, rocstrap.env)
    lines(launch(launcher, ranks, *flags, *words, seconds=120))
    check_results(step, rocstrap.directory / "out")


@each_launcher
def test_a_rank_that_cannot_run_ends_the_other_and_leaves_no_results(launch, rocstrap, launcher):
    step = training_step(2)
    inputs = f'[ "$RANK" = 1 ] && inputs=absent || inputs={shlex.quote(str(step / "inputs"))}'
    run = script(f'{inputs}; exec rocstrap run --distributed "$1" --input "$inputs" --output-dir out')
    done = launch(launcher, 2, *simulated.command(["gfx942"] * 2, [*run, step / "program.bin"], rocstrap.env))
    assert done.returncode == 1
    assert "absent" in done.stderr
    assert not list(rocstrap.directory.glob("out/*"))


def test_our_pmix_declarations_match_the_real_header(tmp_path):
    flags = subprocess.run(
        ["pkg-config", "--cflags", "pmix"], capture_output=True, text=True, check=True
    ).stdout.split()
    pairs = {
        "sizeof(struct pmix_process)": "sizeof(pmix_proc_t)",
        "sizeof(struct pmix_entry)": "sizeof(pmix_info_t)",
        "sizeof(struct pmix_published)": "sizeof(pmix_pdata_t)",
        "offsetof(struct pmix_entry, value.bytes.size)": "offsetof(pmix_info_t, value.data.bo.size)",
        "offsetof(struct pmix_published, value)": "offsetof(pmix_pdata_t, value)",
        "PMIX_TIMED_OUT": "PMIX_ERR_TIMEOUT",
        "PMIX_ABSENT": "PMIX_ERR_NOT_FOUND",
        "PMIX_UNSUPPORTED": "PMIX_ERR_NOT_SUPPORTED",
        "PMIX_TYPE_BOOL": "PMIX_BOOL",
        "PMIX_TYPE_BYTES": "PMIX_BYTE_OBJECT",
        "PMIX_SCOPE_GLOBAL": "PMIX_GLOBAL",
        "PMIX_ALL_RANKS": "PMIX_RANK_WILDCARD",
    }
    checks = "".join(f'_Static_assert(({ours}) == ({theirs}), "{ours}");\n' for ours, theirs in pairs.items())
    write(tmp_path, {"check.c": f'#include "group/pmix_library.h"\n#include <pmix.h>\n{checks}'})
    includes = f"-I{ROOT}/src", f"-I{ROOT}/include"
    subprocess.run(["cc", "-fsyntax-only", *includes, *flags, tmp_path / "check.c"], check=True)
