"""Runs pmo and its peers side by side on real n-best lists, and prints Markdown tables."""

import argparse
import os
from pathlib import Path

import mbr
import metrics
import runs
import steps
from material import Bench
from timing import print_header

PARTS = ["metrics", "steps", "mbr", "share", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 benches", description=__doc__)
    parser.add_argument(
        "system", type=Path, help="a folder with moses.ini, dev.src and dev.ref"
    )
    parser.add_argument(
        "folder", type=Path, help="where the lists are decoded and kept"
    )
    parser.add_argument(
        "--peers",
        type=Path,
        action="append",
        default=[],
        help="a folder to search before the PATH",
    )
    parser.add_argument(
        "--pmo", type=Path, default=Path(__file__).parent.parent / "target/release/pmo"
    )
    parser.add_argument("--metrics", default="bleu,ribes", help="for the whole runs")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    options = parser.parse_args()

    # The peers that are libraries run in this process.
    os.environ["RAYON_NUM_THREADS"] = "1"
    options.folder.mkdir(parents=True, exist_ok=True)
    peers = [folder.resolve() for folder in options.peers]
    bench = Bench(
        options.pmo.resolve(), peers, options.system.resolve(), options.folder.resolve()
    )
    bench.write_config()
    if not set(options.only) <= {"mbr", "share"}:
        bench.decode_lists()
    for part, measure in [
        ("metrics", metrics.measure),
        ("steps", steps.measure),
        ("mbr", mbr.measure),
    ]:
        if part in options.only:
            print_header("Work", "Against", "Peer s", "pmo s", "Ratio", "Results")
            measure(bench)
    if "share" in options.only:
        runs.measure_share(bench, options.metrics)
    if "scale" in options.only:
        runs.measure_scale(bench, options.metrics)


main()
