"""One step of each optimiser, from the last n-best list to new weights, with the earlier lists pooled."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

from material import POOLED, Bench
from timing import Timed, median_of, print_ratio, print_skipped, run

PROGRAMS = {"pro": ["pro", "megam_i686.opt"], "mert": ["mert"], "mira": ["kbmira"]}


def data_files(bench: Bench, option: str, kind: str) -> list[str]:
    return [
        word
        for step in range(1, POOLED + 1)
        for word in (option, str(bench.step_file(step, f"{kind}.dat")))
    ]


def pooled_bleu(bench: Bench, weights: list[float]) -> float:
    (bench.folder / "judged").write_text(" ".join(map(str, weights)))
    data = data_files(bench, "--ffile", "features") + data_files(
        bench, "--scfile", "scores"
    )
    log = run(
        [bench.pmo, "kbmira", "-J", "1", "--dense-init", "judged", *data],
        bench.folder,
        threads=2,
    ).stderr
    return 100 * float(re.findall(r"Initial BLEU = (\S+)", log)[0])


def moses_step(bench: Bench, optimizer: str, programs: list[Path]) -> list[float]:
    """The commands of Moses' driver."""
    features, scores = (
        data_files(bench, "--ffile", "features"),
        data_files(bench, "--scfile", "scores"),
    )
    run(
        [
            programs[0],
            "--sctype",
            "BLEU",
            "-r",
            bench.references,
            "-n",
            bench.nbest(POOLED),
        ],
        bench.folder,
    )
    if optimizer == "mert":
        start = bench.step_file(POOLED, "init.opt")
        width = str(len(start.read_text().split()) // 3)
        data = [
            "--ffile",
            ",".join(features[1::2]),
            "--scfile",
            ",".join(scores[1::2]),
            "--ifile",
            str(start),
        ]
        run([programs[1], "-d", width, "-n", "20", "-r", "1", *data], bench.folder)
        return [
            float(word) for word in (bench.folder / "weights.txt").read_text().split()
        ]
    if optimizer == "pro":
        run(
            [programs[1], "-r", "1", *features, *scores, "-o", "pro.data"], bench.folder
        )
        printed = run(
            [programs[2], "-fvals", "-maxi", "30", "-nobias", "binary", "pro.data"],
            bench.folder,
        ).stdout
    else:
        start = bench.step_file(POOLED, "dense")
        run(
            [
                programs[1],
                "-r",
                "1",
                "--dense-init",
                start,
                *features,
                *scores,
                "-o",
                "mira.out",
            ],
            bench.folder,
        )
        printed = (bench.folder / "mira.out").read_text()
    weights = sorted(
        (int(index), float(value))
        for index, value in re.findall(r"^F(\d+)\s+(\S+)", printed, re.MULTILINE)
    )
    return [value for _, value in weights]


def pmo_step(bench: Bench, optimizer: str, threads: int) -> tuple[float, list[float]]:
    """The seconds that pmo itself logs for fitting on the pool and taking in one list, and the weights."""
    pooled, work = bench.folder / f"pooled-{optimizer}", bench.folder / "step"
    decoder = bench.stand_in("next-list", f"zcat '{bench.nbest(POOLED + 1)}'")
    shutil.rmtree(pooled, ignore_errors=True)
    pooled.mkdir()
    for step in range(1, POOLED + 1):
        for path in (bench.nbest(step), bench.step_file(step, "dense")):
            (pooled / path.name).symlink_to(path)
    (pooled / "finished_step.txt").write_text(f"{POOLED}\n")
    method = [
        "--metrics",
        "bleu",
        "--optimizer",
        optimizer,
        "--patience",
        "0",
        "--decodes",
        str(POOLED),
    ]
    run(
        [
            bench.pmo,
            "mert-moses",
            *bench.driver_arguments(decoder),
            *method,
            "--no-filter",
            "--continue",
            "--working-dir",
            pooled,
        ],
        bench.folder,
        2,
    )

    def measure() -> float:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(pooled / "pmo-state", work / "pmo-state")
        run(
            [
                bench.pmo,
                "tune",
                "--continue",
                "--decodes",
                str(POOLED + 1),
                "--working-dir",
                work,
            ],
            bench.folder,
            threads,
        )
        points = json.loads(
            run([bench.pmo, "frontier", work, "--json"], bench.folder).stdout
        )["points"]
        return float(points[POOLED]["pmo_seconds"])

    seconds = median_of(measure)
    return seconds, json.loads(
        (work / f"pmo-state/decodes/{POOLED}.weights.json").read_text()
    )["dense"]


def measure(bench: Bench) -> None:
    for optimizer, names in PROGRAMS.items():
        work, peer = f"{optimizer.upper()} step", " + ".join(["extractor", *names])
        programs = [
            path for name in ["extractor", *names] if (path := bench.peer(name))
        ]
        seconds, weights = pmo_step(bench, optimizer, 1)
        if len(programs) <= len(names):
            print_skipped(work, peer)
        else:
            theirs = Timed(partial(moses_step, bench, optimizer, programs))
            scores = f"pool BLEU {pooled_bleu(bench, theirs.result):.2f} and {pooled_bleu(bench, weights):.2f}"
            print_ratio(work, peer, theirs.seconds, seconds, scores)
        on_two, same = pmo_step(bench, optimizer, 2)
        print_ratio(
            f"{work}, two threads",
            "one thread",
            seconds,
            on_two,
            "equal" if same == weights else "DIFFERENT",
        )
