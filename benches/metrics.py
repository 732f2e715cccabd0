"""Scoring a list: pmo as a whole process, against programs and library calls on text in memory."""

import importlib
import importlib.util
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from material import Bench, Sample, sample
from timing import Command, Timed, print_ratio, print_skipped, run, take_turns

# The slowest peers of TER get this many sentences, or they would take hours.
FEW = 90
# Prepares a library's input, and gives the call to time.
Prepare = Callable[[Any, Sample], Callable[[], list[float]]]


def agreement(theirs: list[float], ours: list[float], tolerance: float = 1e-6) -> str:
    equal = sum(abs(a - b) <= tolerance for a, b in zip(theirs, ours, strict=True))
    return "equal" if equal == len(ours) else f"{equal} of {len(ours)} equal"


def against_pmo(
    bench: Bench, theirs: Timed[Any], metric: str, data: Sample
) -> tuple[float, list[float]]:
    """Times both, and gives pmo's seconds and scores."""
    options = ["--metrics", metric, "--nbest", "--sentence"]
    ours = Timed(
        lambda: run(
            [bench.pmo, "score", "--refs", data.references, *options, data.nbest],
            bench.folder,
        )
    )
    take_turns(theirs, ours)
    return ours.seconds, [float(line) for line in ours.result.stdout.splitlines()[1:]]


def against_extractor(bench: Bench, work: str, scorer: str, data: Sample) -> None:
    peer = bench.peer("extractor")
    if peer is None:
        return print_skipped(work, "extractor")
    options: Command = [
        "--sctype",
        scorer,
        "-d",
        "-r",
        data.references,
        "-n",
        data.nbest,
    ]
    files = [bench.folder / "theirs.dat", bench.folder / "ours.dat"]
    theirs, ours = (
        Timed(partial(run, [*program, *options, "--scfile", file], bench.folder))
        for program, file in zip(
            [[str(peer)], [str(bench.pmo), "extractor"]], files, strict=True
        )
    )
    take_turns(theirs, ours)
    rows = [
        [
            float(hash(row))
            for row in file.read_text().splitlines()
            if "SCORES" not in row
        ]
        for file in files
    ]
    return print_ratio(
        work, "extractor", theirs.seconds, ours.seconds, agreement(rows[0], rows[1])
    )


def against_library(
    bench: Bench, work: str, metric: str, library: str, prepare: Prepare, data: Sample
) -> None:
    if importlib.util.find_spec(library) is None:
        return print_skipped(work, library)
    theirs = Timed(prepare(importlib.import_module(library), data))
    seconds, ours = against_pmo(bench, theirs, metric, data)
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
    seconds, _ = against_pmo(bench, theirs, "bleu", data)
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
    return print_ratio(work, "bleuscore", theirs.seconds, seconds, agrees)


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
    seconds, ours = against_pmo(bench, theirs, "ribes", data)
    scores = [
        float(line.split()[0])
        for line in theirs.result.stdout.splitlines()
        if " sentence " in line
    ]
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
