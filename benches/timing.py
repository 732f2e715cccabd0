"""Timing commands, and the table of ratios."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

Command = Sequence[str | Path]
Result = TypeVar("Result")

MOST_REPEATS = 7
# A slow peer is not repeated once it has used this many seconds.
REPEAT_SECONDS = 12.0


def environment(threads: int) -> dict[str, str]:
    """Moses' programs have no thread option, so pmo is given an allocation as a scheduler would."""
    return os.environ | {
        "SLURM_CPUS_PER_TASK": str(threads),
        "RAYON_NUM_THREADS": str(threads),
    }


def run(
    command: Command, folder: Path, threads: int = 1
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(threads),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise SystemExit(
            f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}"
        )
    return done


def median_of(measure: Callable[[], float]) -> float:
    began, seconds = time.perf_counter(), [measure()]
    while len(seconds) < MOST_REPEATS and time.perf_counter() - began < REPEAT_SECONDS:
        seconds.append(measure())
    return statistics.median(seconds)


class Timed(Generic[Result]):
    """The median wall time of some work, and what it gave."""

    def __init__(self, work: Callable[[], Result]) -> None:
        def measure() -> float:
            began = time.perf_counter()
            self.result = work()
            return time.perf_counter() - began

        self.seconds = median_of(measure)


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_ratio(
    work: str, peer: str, theirs: float, ours: float, agreement: str
) -> None:
    print_row(
        work, peer, f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x", agreement
    )


def print_skipped(work: str, peer: str) -> None:
    print_row(work, peer, "", "", "skipped", "not found")
