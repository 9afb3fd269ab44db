"""Runners as jobs of a real, one-node Slurm, or of scripts that stand for two clusters."""

import os
import shutil
import signal
import subprocess

import pytest
from workbench import BOWL, PATIENCE_SECONDS, ROOT, wait_until

# Shell functions for the scripts below.
PRELUDE = """
    set -eu
    tuner=$0
    await() { until "$@"; do sleep 0.2; done; }
    queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
"""


def in_cluster(bench, script):
    if os.geteuid() != 0 or not shutil.which("slurmctld"):
        assert os.environ.get("CI") != "true", "CI needs Slurm"
        pytest.skip("needs root, and `scripts/install-dependencies slurm`")
    result = subprocess.run(
        [ROOT / "tests/support/with-slurm", "bash", "-c", PRELUDE + script, bench.program],
        cwd=bench.source,
        env={**bench.environment, "HOME": str(bench.folder)},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr


def test_a_search_waits_in_the_queue_survives_preemption_and_cancels_its_jobs(bench):
    bench.study(
        measure="echo $SLURM_JOB_ID $SLURM_CPUS_PER_TASK >> $NOTES/jobs; "
        # Slurm signals one process after another, so a shell could outlive its `sleep` and finish.
        "if [ $x = 4 ] && mkdir $NOTES/once; then scancel $SLURM_JOB_ID; exec sleep 600; fi; "
        + BOWL
    )
    said = in_cluster(
        bench,
        """
        scontrol update PartitionName=main State=DOWN
        $tuner search config.pb --strategy exhaustive --slurm 1 --sbatch=-c2 --wait 1 &
        await eval '! queue_is_empty'
        sleep 3
        scontrol update PartitionName=main State=UP
        wait $!
        await queue_is_empty
        """,
    )
    assert set(bench.noted("jobs")) == {"1 2", "2 2"}, said
    assert bench.outcomes()[4] == ["runner_lost", "ok"]
    assert bench.best()["config"] == {"x": 5}
    assert not list((bench.folder / ".cache/tuner-slurm").iterdir())


def test_ctrl_c_cancels_queued_jobs_and_a_refused_job_is_explained(bench):
    bench.study()
    said = in_cluster(
        bench,
        """
        status=0; $tuner search config.pb --slurm 1 --sbatch=--partition=nowhere || status=$?
        [ $status = 2 ]
        SQUEUE_STATES=running SCANCEL_PARTITION=other \\
            $tuner search config.pb --slurm 2 --sbatch=--hold &
        await eval '[ $(squeue --noheader | wc -l) = 2 ]'
        kill -INT $!
        status=0; wait $! || status=$?
        [ $status = 130 ]
        await queue_is_empty
        """,
    )
    assert "cannot submit a runner" in said and "partition" in said


def test_jobs_are_followed_on_their_cluster_whatever_filters_the_user_has_set(bench):
    on_far = '[[ "$*" = *--clusters=far* && -z $filter ]] || exit 0'
    scripts = {
        "sbatch": "echo 7 >> $NOTES/submitted; echo '7;far'",
        "squeue": f"echo >> $NOTES/polls; filter=$SQUEUE_STATES; {on_far}; "
        "echo CLUSTER: far; echo 7=PENDING",
        "scancel": f'filter=$SCANCEL_PARTITION; {on_far}; echo "${{@: -1}}" >> $NOTES/cancelled',
    }
    for name, script in scripts.items():
        bench.write(f"../bin/{name}", f"#!/bin/bash\n{script}\n").chmod(0o755)
    bench.environment["PATH"] = f"{bench.folder / 'bin'}:{bench.environment['PATH']}"
    bench.environment.update(SQUEUE_STATES="running", SCANCEL_PARTITION="other")
    bench.study()
    flags = ["--slurm", 1, "--sbatch=--clusters=near,far", "--slurm-dir", bench.folder / "slurm"]
    search = bench.start("search", "config.pb", *flags)
    wait_until(lambda: len(bench.noted("polls")) > 1 or search.poll() is not None)
    search.send_signal(signal.SIGINT)
    assert search.wait() == 130
    assert bench.noted("submitted") == bench.noted("cancelled") == ["7"]
