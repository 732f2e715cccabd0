"""Timing commands, and the table of ratios."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

Command = Sequence[str | Path]
Result = TypeVar("Result")

MOST_REPEATS = 11
# Slow work is not repeated once it has used this many seconds.
REPEAT_SECONDS = 18.0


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


class Timed(Generic[Result]):
    """Some work, its seconds each time that it ran, and what it gave."""

    def __init__(
        self,
        work: Callable[[], Result],
        own_clock: Callable[[Result], float] | None = None,
    ) -> None:
        self.work, self.own_clock = work, own_clock
        self.times: list[float] = []
        self.spent = 0.0

    def repeat(self) -> None:
        began = time.perf_counter()
        self.result = self.work()
        elapsed = time.perf_counter() - began
        self.spent += elapsed
        self.times.append(self.own_clock(self.result) if self.own_clock else elapsed)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def take_turns(*rivals: Timed[Any]) -> None:
    """A machine's speed drifts, so the rivals of a ratio run in turn."""
    for _ in range(MOST_REPEATS):
        for rival in rivals:
            if rival.spent < REPEAT_SECONDS:
                rival.repeat()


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


def print_skipped(work: str, peer: str, reason: str = "not found") -> None:
    print_row(work, peer, "", "", "skipped", reason)
