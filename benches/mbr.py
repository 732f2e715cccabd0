"""MBR with chrF: pmo as a whole process, against fastChrF on text in memory."""

import importlib
import importlib.util
import json
import random

from material import Bench
from timing import Timed, print_ratio, print_skipped, run, take_turns

# Candidates, and as many sentences as give the peer a few seconds of work.
SIZES = [(64, 48), (512, 2)]
# A candidate has this share of its words changed, about as samples from one model differ.
CHANGED = 0.25
PEER = "fastchrf.pairwise_chrf"


def candidates(references: list[str], count: int, sentences: int) -> list[list[str]]:
    """Varies references of middling length. Nearly all differ, so pmo saves nothing on repeats."""
    draw = random.Random(1)
    vocabulary = [word for line in references for word in line.split()]
    by_length = sorted(references, key=len)
    start = max(0, (len(by_length) - sentences) // 2)

    def variant(line: str) -> str:
        return " ".join(
            draw.choice(vocabulary) if draw.random() < CHANGED else word
            for word in line.split()
        )

    return [
        [variant(line) for _ in range(count)]
        for line in by_length[start : start + sentences]
    ]


def against_fastchrf(bench: Bench, count: int, sentences: int) -> None:
    work = f"MBR, {count} candidates"
    if importlib.util.find_spec("fastchrf") is None:
        return print_skipped(work, PEER)
    fastchrf = importlib.import_module("fastchrf")
    lists = candidates(bench.references.read_text().splitlines(), count, sentences)
    path = bench.folder / f"candidates-{count}.txt"
    path.write_text("".join(f"{text}\n" for texts in lists for text in texts))
    options = ["--lines-per-sentence", str(count), "--metric", "chrf", "--json"]
    theirs = Timed(lambda: fastchrf.pairwise_chrf(lists, lists))
    ours = Timed(
        lambda: run(
            [bench.pmo, "mbr", "--nbest", path, *options, "--threads", "1"],
            bench.folder,
        )
    )
    take_turns(theirs, ours)
    picks = [json.loads(line)["position"] for line in ours.result.stdout.splitlines()]
    equal = sum(
        pick == max(range(count), key=lambda at: round(sum(rows[at]), 8))
        for pick, rows in zip(picks, theirs.result, strict=True)
    )
    agreement = "equal" if equal == len(picks) else f"{equal} of {len(picks)} equal"
    return print_ratio(work, PEER, theirs.seconds, ours.seconds, agreement)


def measure(bench: Bench) -> None:
    for count, sentences in SIZES:
        against_fastchrf(bench, count, sentences)
