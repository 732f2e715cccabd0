"""One step of each optimiser, from the last n-best list to new weights, with the others pooled."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

from material import POOLED, STAND_IN_WAIVERS, Bench
from timing import Timed, print_ratio, print_skipped, run, take_turns

PROGRAMS = {"pro": ["pro", "megam_i686.opt"], "mert": ["mert"], "mira": ["kbmira"]}


class Converged(Exception):
    """The optimiser finds nothing new on the pool, so pmo logs no step."""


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


def pool_lists(bench: Bench, optimizer: str) -> Path:
    """A run that has pooled the lists, and whose next decode gives one more."""
    pooled = bench.folder / f"pooled-{optimizer}"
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
    return pooled


def pmo_step(bench: Bench, pooled: Path, threads: int) -> tuple[float, list[float]]:
    """Gives the seconds that pmo logs for a fit and for taking in one list, and the weights."""
    work = bench.folder / "step"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(pooled / "pmo-state", work / "pmo-state")
    options = ["--decodes", str(POOLED + 1), *STAND_IN_WAIVERS]
    run(
        [bench.pmo, "tune", "--continue", *options, "--working-dir", work],
        bench.folder,
        threads,
    )
    frontier = run([bench.pmo, "frontier", work, "--json"], bench.folder).stdout
    points = json.loads(frontier)["points"]
    if len(points) <= POOLED:
        raise Converged
    weights = (work / f"pmo-state/decodes/{POOLED}.weights.json").read_text()
    return points[POOLED]["pmo_seconds"], json.loads(weights)["dense"]


def measure_optimizer(bench: Bench, optimizer: str) -> None:
    names = PROGRAMS[optimizer]
    work, peer = f"{optimizer.upper()} step", " + ".join(["extractor", *names])
    programs = [path for name in ["extractor", *names] if (path := bench.peer(name))]
    pooled = pool_lists(bench, optimizer)
    one, two = (
        Timed(partial(pmo_step, bench, pooled, threads), lambda step: step[0])
        for threads in (1, 2)
    )
    if len(programs) <= len(names):
        take_turns(one, two)
        print_skipped(work, peer)
    else:
        theirs = Timed(partial(moses_step, bench, optimizer, programs))
        take_turns(theirs, one, two)
        their_bleu = pooled_bleu(bench, theirs.result)
        our_bleu = pooled_bleu(bench, one.result[1])
        scores = f"pool BLEU {their_bleu:.2f} and {our_bleu:.2f}"
        print_ratio(work, peer, theirs.seconds, one.seconds, scores)
    print_ratio(
        f"{work}, two threads",
        "one thread",
        one.seconds,
        two.seconds,
        "equal" if one.result[1] == two.result[1] else "DIFFERENT",
    )


def measure(bench: Bench) -> None:
    for optimizer in PROGRAMS:
        try:
            measure_optimizer(bench, optimizer)
        except Converged:
            print_skipped(f"{optimizer.upper()} step", "", "converged on these lists")
