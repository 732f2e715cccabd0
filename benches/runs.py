"""Whole runs: pmo's share beside a real decoder, and how its time and memory grow."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from time import sleep

from material import POOLED, STAND_IN_WAIVERS, Bench
from timing import environment, print_header, print_row

SPARSE_NAMES = 1_000_000


@dataclass
class Usage:
    own_seconds: float
    decoder_seconds: float
    peak_bytes: int
    decodes: int
    pool: int


def tune(bench: Bench, options: list[str | Path], threads: int = 2) -> Usage:
    """CPU seconds and peak memory from /proc, which keeps pmo's own apart from its children's."""
    work, peak = bench.folder / "whole", 0
    shutil.rmtree(work, ignore_errors=True)
    with (bench.folder / "whole.log").open("w") as log:
        command = [bench.pmo, "tune", *options, "--working-dir", work]
        process = subprocess.Popen(
            command, env=environment(threads), stdout=log, stderr=log
        )
    about = Path(f"/proc/{process.pid}")
    while (
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    ):
        lines = (about / "status").read_text().splitlines()
        peak = max(
            [
                peak,
                *(
                    1024 * int(line.split()[1])
                    for line in lines
                    if line.startswith("VmHWM")
                ),
            ]
        )
        sleep(0.01)
    seconds = [
        int(ticks) / os.sysconf("SC_CLK_TCK")
        for ticks in (about / "stat").read_text().split()[13:17]
    ]
    if process.wait() != 0:
        raise SystemExit(f"pmo tune failed; see {bench.folder / 'whole.log'}")
    stored = json.loads((work / "pmo-state/run.json").read_text())
    in_batches = sum(batch["sentences"] for batch in stored["batches"])
    whole = sum(not point["estimated"] for point in stored["decodes"])
    decodes = whole + round(in_batches / stored["sentences"])
    pool = stored["decodes"][-1]["pool"]
    return Usage(sum(seconds[:2]), sum(seconds[2:]), peak, decodes, pool)


def measure_share(bench: Bench, metrics: str) -> None:
    print_header(
        "Default run", "Decodes", "pmo CPU s", "Decoder CPU s", "Share", "Peak MB"
    )
    decoder = bench.peer("moses")
    for strategy in ["online", "paper"] if decoder else []:
        used = tune(
            bench,
            [
                *bench.system_options(f"{decoder} -v 0"),
                "--metrics",
                metrics,
                "--strategy",
                strategy,
            ],
        )
        seconds = [f"{used.own_seconds:.1f}", f"{used.decoder_seconds:.1f}"]
        share = f"{used.own_seconds / used.decoder_seconds:.1%}"
        print_row(
            strategy, str(used.decodes), *seconds, share, f"{used.peak_bytes / 1e6:.0f}"
        )


def repeated(
    bench: Bench, copies: int, together: int = 1, sparse: bool = False
) -> list[str | Path]:
    """A system whose sentences come `copies` times, and whose every list is `together` real ones.

    A word that names the step makes each hypothesis new.
    Sparse names are spread evenly over the lines.
    """
    count = len(bench.references.read_text().splitlines())
    for name in ("dev.src", "dev.ref"):
        (bench.folder / f"repeated.{name}").write_text(
            (bench.system / name).read_text() * copies
        )
    extra = (
        f'" s_" (7919 * (++line + 100000 * step)) % {SPARSE_NAMES} "= 1 "'
        if sparse
        else '""'
    )
    line = f'$1 + copy * {count} " |||" $2 "w" step " |||" $3 {extra} "|||" $4'
    program = f"{{ for (copy = 0; copy < {copies}; copy++) print {line} }}"
    lists = f"$(seq -f 'lists/run%g.best100.out.gz' $step $((step + {together - 1})))"
    decoder = bench.stand_in(
        "repeating",
        f"zcat {lists} | awk -F '[|][|][|]' -v step=$step '{program}' | sort -s -n -k1,1",
    )
    options = bench.system_options(decoder)
    options[1], options[3] = (
        bench.folder / "repeated.dev.src",
        bench.folder / "repeated.dev.ref",
    )
    return [*options, *STAND_IN_WAIVERS]


def measure_scale(bench: Bench, metrics: str) -> None:
    print_header(
        "Run", "Decodes", "Pooled", "pmo CPU s", "Peak MB", "Peak bytes a hypothesis"
    )
    cases = [
        ("the sentences twice", 2, 1, False, POOLED),
        ("the sentences 20 times", 20, 1, False, POOLED),
        ("1,000-best lists", 1, 10, False, 12),
        ("a million sparse features", 1, 1, True, 12),
    ]
    for name, copies, together, sparse, decodes in cases:
        budget = ["--metrics", metrics, "--patience", "0", "--decodes", str(decodes)]
        budget += ["--strategy", "paper"]
        used = tune(bench, [*repeated(bench, copies, together, sparse), *budget])
        memory = [f"{used.peak_bytes / 1e6:.0f}", f"{used.peak_bytes / used.pool:.0f}"]
        print_row(
            name,
            str(used.decodes),
            f"{used.pool:,}",
            f"{used.own_seconds:.1f}",
            *memory,
        )
