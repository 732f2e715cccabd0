"""Held-out scores of each method, over many random subsets of a system's sentences.

The development and test sets are decoded once under varied weights, and the lists merged. Each
method is then fitted on a subset with `pmo rerank`, and scored on the remaining sentences.
"""

import argparse
import gzip
import json
import random
import shutil
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from material import Bench
from timing import print_header, print_row, run

# The start and five fits of PMO-PRO, whose output is short and long in turn.
FITS = 5
OPTIMISERS = ["mira", "pro", "ranksvm", "expected", "mert"]
METHODS = ["default", *OPTIMISERS]


def decode_lists(bench: Bench, metrics: str) -> list[Path]:
    for kind in ["src", "ref"]:
        texts = [
            (bench.system / f"{name}.{kind}").read_text() for name in ["dev", "test"]
        ]
        (bench.folder / f"all.{kind}").write_text("".join(texts))
    if not (bench.folder / "lists/moses.ini").exists():
        decoder = bench.peer("moses")
        if decoder is None:
            raise SystemExit("`moses` was not found; name its folder with --peers")
        bench.write_config()
        method = f"--optimizer ranksvm --patience 0 --maximum-iterations {FITS}"
        where = "--no-filter --working-dir lists --continue"
        files: list[str | Path] = ["all.src", "all.ref", decoder, bench.config]
        options = ["--metrics", metrics, *method.split(), *where.split()]
        run([bench.pmo, "mert-moses", *files, *options], bench.folder)
    # The start's list comes first: later rankings were tuned on the held-out sentences too.
    lists = (bench.folder / "lists").glob("*.best100.out.gz")
    return sorted(lists, key=lambda path: (path.name.startswith("final"), path.name))


def dense_values(features: str) -> dict[str, float]:
    """By the names that a weights file gives them."""
    groups: dict[str, list[float]] = {}
    for word in features.split():
        if word.endswith("="):
            values = groups.setdefault(word[:-1], [])
        else:
            values.append(float(word))
    return {
        name if len(values) == 1 else f"{name}_{at}": value
        for name, values in groups.items()
        for at, value in enumerate(values)
    }


class MergedList:
    """Every distinct hypothesis of every sentence, perhaps with a sparse feature for each word."""

    def __init__(self, lists: list[Path], references: Path, sparse: bool) -> None:
        self.references = references.read_text().splitlines()
        found: list[dict[tuple[str, str], None]] = [{} for _ in self.references]
        for path in lists:
            with gzip.open(path, "rt") as lines:
                for line in lines:
                    sentence, text, features = line.split("|||")[:3]
                    found[int(sentence)][text.strip(), features.strip()] = None
        self.sentences = [list(hypotheses) for hypotheses in found]
        self.sparse = sparse
        rows = [row for hypotheses in self.sentences for row in hypotheses]
        self.names = list(dense_values(rows[0][1]))
        values = [
            [word for word in features.split() if word[-1] != "="]
            for _, features in rows
        ]
        self.dense = np.array(values, dtype=float)
        self.ends = np.cumsum([len(hypotheses) for hypotheses in self.sentences])
        self.words: dict[str, int] = {}
        texts = [text.split() for text, _ in rows] if sparse else []
        numbers = (self.words.setdefault(w, len(self.words)) for t in texts for w in t)
        self.word_numbers = np.fromiter(numbers, dtype=int)
        self.word_rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])

    def write(self, sentences: list[int], folder: Path) -> None:
        with (folder / "subset.nbest").open("w") as out:
            for number, sentence in enumerate(sentences):
                for text, features in self.sentences[sentence]:
                    counts = Counter(text.split() if self.sparse else []).items()
                    words = "".join(f" w_{self.words[word]}= {n}" for word, n in counts)
                    out.write(f"{number} ||| {text} ||| {features}{words}\n")
        references = "".join(self.references[at] + "\n" for at in sentences)
        (folder / "subset.ref").write_text(references)

    def translate(self, weights: Any, sentences: list[int]) -> list[str]:
        scores = self.dense @ np.array([weights["dense"][name] for name in self.names])
        if self.sparse:
            named = [weights["sparse"].get(f"w_{at}", 0) for at in self.words.values()]
            terms = np.array(named)[self.word_numbers]
            scores += np.bincount(self.word_rows, terms, len(scores))
        by_sentence = np.split(scores, self.ends[:-1])
        return [self.sentences[at][by_sentence[at].argmax()][0] for at in sentences]


@dataclass
class Split:
    bench: Bench
    merged: MergedList
    metrics: str
    held_out: list[int]

    def fit(self, method: str, seed: int) -> Any:
        """Gives the run's points. The list is fixed, so one optimiser gets just two fits."""
        options = f"--metrics {self.metrics}"
        if method in OPTIMISERS:
            first = self.metrics.split(",")[0]
            options = f"--metrics {first} --optimizer {method} --decodes 3 --folds 0"
        command = f"rerank --nbest subset.nbest --refs subset.ref --working-dir fit --seed {seed}"
        command += " --add-feature none"
        shutil.rmtree(self.bench.folder / "fit", ignore_errors=True)
        self.pmo(f"{command} {options}")
        return json.loads(self.pmo("frontier fit --json"))["points"]

    def pmo(self, command: str) -> str:
        return run([self.bench.pmo, *command.split()], self.bench.folder).stdout

    def score(self, selection: str | int) -> list[float]:
        folder = self.bench.folder
        self.pmo(f"frontier fit --select {selection} --output fit/held-out.json")
        weights = json.loads((folder / "fit/held-out.json").read_text())
        texts = self.merged.translate(weights, self.held_out)
        references = [self.merged.references[at] for at in self.held_out]
        (folder / "rest.out").write_text("\n".join(texts) + "\n")
        (folder / "rest.ref").write_text("\n".join(references) + "\n")
        scores = self.pmo(
            f"score --refs rest.ref --metrics {self.metrics} --json rest.out"
        )
        return [metric["score"] for metric in json.loads(scores).values()]

    def measure(self, method: str, seed: int) -> dict[str, float]:
        first, second = self.metrics.split(",")
        point = next(point for point in self.fit(method, seed) if point["selected"])
        scores = self.score(point["iteration"])
        figures = {f"{method}: {first}": scores[0]}
        if method not in OPTIMISERS:
            figures[f"{method}: {second} at its end"] = self.score(second)[1]
        if expected := point["expected"]:
            figures[f"{method}: expected {first}"] = expected["scores"][0]
            for name, score, (low, high) in zip(
                [first, second], scores, expected["intervals"]
            ):
                figures[f"{method}: {name} within its interval"] = low <= score <= high
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", type=Path, help="has moses.ini, dev.* and test.*")
    parser.add_argument(
        "folder", type=Path, help="where the lists are decoded and kept"
    )
    parser.add_argument("--peers", type=Path, action="append", default=[])
    release = Path(__file__).parent.parent / "target/release/pmo"
    parser.add_argument("--pmo", type=Path, default=release)
    parser.add_argument("--metrics", default="bleu,ribes", help="two of them")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300, 1000])
    parser.add_argument(
        "--splits", type=int, nargs="+", default=[16, 10, 6], help="for each size"
    )
    parser.add_argument(
        "--sparse", action="store_true", help="add a feature for each word"
    )
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    peers = [folder.resolve() for folder in options.peers]
    paths = [path.resolve() for path in (options.system, options.folder)]
    bench = Bench(options.pmo.resolve(), peers, *paths)
    lists = decode_lists(bench, options.metrics)
    merged = MergedList(lists, bench.folder / "all.ref", options.sparse)
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for size, splits in zip(options.sizes, options.splits, strict=True):
        for seed in range(1, splits + 1):
            order = list(range(len(merged.sentences)))
            random.Random(f"{size} {seed}").shuffle(order)
            merged.write(order[:size], bench.folder)
            split = Split(bench, merged, options.metrics, order[size:])
            for method in options.methods:
                for name, value in split.measure(method, seed).items():
                    figures[name][size].append(value)
    print_header("Held out, mean of the splits", *map(str, options.sizes))
    for name, by_size in figures.items():
        means = [100 * statistics.mean(values) for values in by_size.values()]
        print_row(name, *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
