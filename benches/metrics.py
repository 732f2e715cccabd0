"""Scoring a list: pmo as a whole process, against programs and against library calls on text in memory."""

import importlib
import importlib.util
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from material import Bench, Sample, sample
from timing import Timed, print_ratio, print_skipped, run

# The slowest peers of TER get this many sentences, or they would take hours.
FEW = 90
# Prepares a library's input, and gives the call to time.
Prepare = Callable[[Any, Sample], Callable[[], list[float]]]


def agreement(theirs: list[float], ours: list[float], tolerance: float = 1e-6) -> str:
    equal = sum(abs(a - b) <= tolerance for a, b in zip(theirs, ours, strict=True))
    return "equal" if equal == len(ours) else f"{equal} of {len(ours)} equal"


def time_pmo(bench: Bench, metric: str, data: Sample) -> tuple[float, list[float]]:
    options = ["--metrics", metric, "--nbest", "--sentence"]
    timed = Timed(
        lambda: run(
            [bench.pmo, "score", "--refs", data.references, *options, data.nbest],
            bench.folder,
        )
    )
    return timed.seconds, [float(line) for line in timed.result.stdout.splitlines()[1:]]


def against_extractor(bench: Bench, work: str, scorer: str, data: Sample) -> None:
    peer = bench.peer("extractor")
    if peer is None:
        return print_skipped(work, "extractor")
    seconds, rows = [], []
    for program in ([str(peer)], [str(bench.pmo), "extractor"]):
        options = [
            "--sctype",
            scorer,
            "-d",
            "-r",
            str(data.references),
            "-n",
            str(data.nbest),
        ]
        seconds.append(Timed(partial(run, program + options, bench.folder)).seconds)
        rows.append(
            [
                float(hash(row))
                for row in (bench.folder / "statscore.data").read_text().splitlines()
            ]
        )
    return print_ratio(
        work, "extractor", seconds[0], seconds[1], agreement(rows[0], rows[1])
    )


def against_library(
    bench: Bench, work: str, metric: str, library: str, prepare: Prepare, data: Sample
) -> None:
    if importlib.util.find_spec(library) is None:
        return print_skipped(work, library)
    theirs, (seconds, ours) = (
        Timed(prepare(importlib.import_module(library), data)),
        time_pmo(bench, metric, data),
    )
    return print_ratio(
        work, library, theirs.seconds, seconds, agreement(theirs.result, ours)
    )


def sacrebleu_sentences(kind: str, **settings: bool) -> Prepare:
    def prepare(library: Any, data: Sample) -> Callable[[], list[float]]:
        metric, (texts, references) = getattr(library, kind)(**settings), data.pairs()
        return lambda: [
            metric.sentence_score(a, [b]).score / 100
            for a, b in zip(texts, references, strict=True)
        ]

    return prepare


def fastchrf_sentences(library: Any, data: Sample) -> Callable[[], list[float]]:
    references = [[line] for line in data.reference_lines]
    return lambda: [
        row[0] / 100
        for rows in library.pairwise_chrf(data.hypotheses, references)
        for row in rows
    ]


def write_pairs(bench: Bench, data: Sample) -> None:
    for name, lines in zip(["pairs.hyp", "pairs.ref"], data.pairs(), strict=True):
        (bench.folder / name).write_text("\n".join(lines) + "\n")


def against_bleuscore(bench: Bench, work: str, data: Sample) -> None:
    """The crate, through its Python package. It gives only a corpus score, and always tokenises."""
    if importlib.util.find_spec("bleuscore") is None:
        return print_skipped(work, "bleuscore")
    library, (texts, lines) = importlib.import_module("bleuscore"), data.pairs()
    references = [[line] for line in lines]
    theirs = Timed(
        lambda: library.compute(
            references=references, predictions=texts, max_order=4, smooth=False
        )
    )
    write_pairs(bench, data)
    whole = run(
        [
            bench.pmo,
            "score",
            "--refs",
            "pairs.ref",
            "--tokenize",
            "13a",
            "--json",
            "pairs.hyp",
        ],
        bench.folder,
    )
    agrees = agreement(
        [theirs.result["bleu"]], [json.loads(whole.stdout)["bleu"]["score"]]
    )
    return print_ratio(
        work, "bleuscore", theirs.seconds, time_pmo(bench, "bleu", data)[0], agrees
    )


def against_ribes(bench: Bench, work: str, data: Sample) -> None:
    peer = bench.peer("RIBES.py")
    if peer is None:
        return print_skipped(work, "RIBES.py")
    write_pairs(bench, data)
    theirs = Timed(
        lambda: run(
            ["python3", peer, "-c", "-s", "-r", "pairs.ref", "pairs.hyp"], bench.folder
        )
    )
    scores = [
        float(line.split()[0])
        for line in theirs.result.stdout.splitlines()
        if " sentence " in line
    ]
    seconds, ours = time_pmo(bench, "ribes", data)
    return print_ratio(
        work, "RIBES.py", theirs.seconds, seconds, agreement(scores, ours)
    )


def measure(bench: Bench) -> None:
    for joined, length in [(1, "short"), (3, "long")]:
        whole, few = sample(bench, joined), sample(bench, joined, FEW)
        against_extractor(bench, f"BLEU, {length}", "BLEU", whole)
        against_bleuscore(bench, f"BLEU, {length}", whole)
        against_extractor(bench, f"TER, {length}", "TER", whole if joined == 1 else few)
        against_library(
            bench,
            f"TER, {length}",
            "ter",
            "sacrebleu",
            sacrebleu_sentences("TER", case_sensitive=True),
            few,
        )
        against_ribes(bench, f"RIBES, {length}", whole)
        against_library(
            bench,
            f"chrF, {length}",
            "chrf",
            "sacrebleu",
            sacrebleu_sentences("CHRF"),
            whole,
        )
        against_library(
            bench, f"chrF, {length}", "chrf", "fastchrf", fastchrf_sentences, whole
        )
