"""Test scores of the default's curve, beside a control that only moves the word penalty.

Each seed tunes a Moses system on its development set. Every point's config then translates the
test set, and so does the first point's with larger and larger word penalties.
"""

import argparse
import csv
import itertools
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from material import Bench
from numpy.typing import NDArray
from timing import print_header, print_row, run

# The curve and the control are compared at these losses on the first metric.
LOSSES = [0.3, 1.0]
# The control adds this much to the word penalty at a time. The weights' magnitudes sum to 1.
PENALTY_STEP = 0.03
MAX_PENALTY_STEPS = 10

# A row has the first metric, the second metric and the length ratio.
Rows = NDArray[np.float64]


@dataclass
class Run:
    """This is one seed's run, which is kept so that a second call measures without tuning."""

    bench: Bench
    decoder: Path
    metrics: str
    seed: int

    @property
    def folder(self) -> Path:
        return self.bench.folder / f"seed-{self.seed}"

    def pmo(self, *arguments: str | Path) -> str:
        return run([self.bench.pmo, *arguments], self.bench.folder).stdout

    def tune(self) -> None:
        if (self.folder / "moses.ini").exists():
            return
        system = self.bench.system_options(self.decoder)
        options = ["--metrics", self.metrics, "--seed", str(self.seed), "--continue"]
        self.pmo("tune", *system, *options, "--working-dir", self.folder)

    def config(self, selection: str) -> str:
        path = self.folder / "selected.ini"
        path.unlink(missing_ok=True)
        self.pmo("frontier", self.folder, "--select", selection, "--output", path)
        return path.read_text()

    def test(self, config: str) -> list[float]:
        """Translates the test set, and returns its row."""
        path = self.folder / "tested.ini"
        path.write_text(config)
        output = self.folder / "tested.out"
        references = self.bench.system / "test.ref"
        with (self.bench.system / "test.src").open() as source, output.open("w") as out:
            command = [str(self.decoder), "-f", str(path), "-v", "0"]
            subprocess.run(
                command, stdin=source, stdout=out, stderr=subprocess.DEVNULL, check=True
            )
        scored = self.pmo(
            "score", "--refs", references, "--metrics", self.metrics, "--json", output
        )
        scores = [100 * metric["score"] for metric in json.loads(scored).values()]
        length = len(output.read_text().split()) / len(references.read_text().split())
        return [*scores, length]

    def curve(self) -> tuple[Rows, int]:
        """Returns a row for each point of the curve, and the number of the result's point."""
        frontier = json.loads(self.pmo("frontier", self.folder, "--json"))
        numbers = [
            point["iteration"]
            for point in frontier["points"]
            if point["origin"].startswith("online")
        ]
        rows = [self.test(self.config(str(number))) for number in numbers]
        return np.array(rows), frontier["result"]

    def with_word_penalty(self, added: float) -> list[float]:
        def add(found: re.Match[str]) -> str:
            return f"WordPenalty0= {float(found[1]) + added}"

        return self.test(re.sub(r"WordPenalty0= (\S+)", add, self.config("1")))


def second_at_loss(rows: Rows, loss: float) -> float:
    """Interpolates where the rows last cross this loss. If they end sooner, their end counts."""
    wanted = rows[0, 0] - loss
    found = rows[-1, 1]
    for before, after in itertools.pairwise(rows):
        if before[0] >= wanted > after[0]:
            way = (before[0] - wanted) / (before[0] - after[0])
            found = before[1] + way * (after[1] - before[1])
    return float(found)


def rank_correlation(values: Rows) -> float:
    ranks = np.argsort(np.argsort(values))
    return float(np.corrcoef(ranks, np.arange(len(values)))[0, 1])


def measure_control(runs: list[Run], first_points: Rows) -> list[Rows]:
    """Raises the word penalty until the mean loss passes the largest that is compared."""
    steps = [first_points]
    for step in range(1, MAX_PENALTY_STEPS + 1):
        added = step * PENALTY_STEP
        steps.append(np.array([each.with_word_penalty(added) for each in runs]))
        if first_points[:, 0].mean() - steps[-1][:, 0].mean() > max(LOSSES):
            break
    return steps


def report(runs: list[Run], table: Path) -> None:
    curves, results = zip(*(each.curve() for each in runs), strict=True)
    first, second = runs[0].metrics.split(",")
    selection = f"{second} within 0.3 {first}"
    # Each entry has a row for each run.
    measured: dict[str, Rows] = {}
    shortest = min(len(curve) for curve in curves)
    for point in [*range(shortest - 1), -1]:
        name = "last point" if point == -1 else f"point {point + 1}"
        measured[name] = np.array([curve[point] for curve in curves])
    mean_curve = np.array([rows.mean(axis=0) for rows in measured.values()])
    measured["result"] = np.array(
        [each.test(each.config(str(at))) for each, at in zip(runs, results)]
    )
    measured[selection] = np.array([each.test(each.config(selection)) for each in runs])
    control = measure_control(runs, measured["point 1"])
    for step, rows in enumerate(control[1:], 1):
        measured[f"word penalty + {step * PENALTY_STEP:.2f}"] = rows

    print_header("Test set, mean of the seeds", first, second, "length")
    for name, rows in measured.items():
        means = rows.mean(axis=0)
        print_row(name, f"{means[0]:.2f}", f"{means[1]:.2f}", f"{means[2]:.3f}")
    mean_control = np.array([rows.mean(axis=0) for rows in control])
    for loss in LOSSES:
        lead = second_at_loss(mean_curve, loss) - second_at_loss(mean_control, loss)
        print(f"lead over the word penalty at a loss of {loss}: {lead:+.2f}")
    for each, curve in zip(runs, curves):
        orders = [rank_correlation(-curve[:, 0]), rank_correlation(curve[:, 1])]
        print(f"rank correlations of seed {each.seed}: {orders[0]:.2f} {orders[1]:.2f}")
    with table.open("w", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(["seed", "point", first, second, "length"])
        for name, rows in measured.items():
            for each, row in zip(runs, rows):
                writer.writerow([each.seed, name, *(f"{value:.3f}" for value in row)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", type=Path, help="has moses.ini, dev.* and test.*")
    parser.add_argument("folder", type=Path, help="where the runs are made and kept")
    parser.add_argument("--peers", type=Path, action="append", default=[])
    release = Path(__file__).parent.parent / "target/release/pmo"
    parser.add_argument("--pmo", type=Path, default=release)
    parser.add_argument("--metrics", default="bleu,ribes", help="two of them")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    peers = [folder.resolve() for folder in options.peers]
    paths = [path.resolve() for path in (options.system, options.folder)]
    bench = Bench(options.pmo.resolve(), peers, *paths)
    decoder = bench.peer("moses")
    if decoder is None:
        raise SystemExit("`moses` was not found; name its folder with --peers")
    bench.write_config()
    runs = [Run(bench, decoder, options.metrics, seed) for seed in options.seeds]
    for each in runs:
        each.tune()
    report(runs, bench.folder / "curve.csv")


if __name__ == "__main__":
    main()
