"""Regenerates the bundled example: its sentences, its model and its candidate pool."""

import argparse
import gzip
import shutil
from collections.abc import Iterable
from pathlib import Path
from random import Random

from decoding import config, pool
from grammar import Grammar
from model import language_model, phrase_table

SEED = 2012
DEV_SIZE = 150
TEST_SIZE = 100
TRAINING_SIZE = 1200


def write(path: Path, lines: Iterable[str]) -> None:
    data = "".join(f"{line}\n" for line in lines).encode()
    # A fixed time stamp keeps the compressed files the same from run to run.
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("moses", help="path of the Moses decoder")
    parser.add_argument("folder", type=Path, help="where to write the files")
    args = parser.parse_args()
    moses = shutil.which(args.moses)
    if moses is None:
        parser.error(f"{args.moses} is not an executable file")
    folder: Path = args.folder
    folder.mkdir(parents=True, exist_ok=True)

    rng = Random(SEED)
    held_out_size = DEV_SIZE + TEST_SIZE
    sentences = Grammar(rng, style=1.3).sentences(held_out_size + TRAINING_SIZE)
    held_out = sentences[:held_out_size]
    training = sentences[held_out_size:]

    # The language model's text is in another style. Trusting it then helps word order
    # (RIBES) but harms word choice (BLEU), so the two metrics want different weights.
    unseen = {tuple(pair.source()) for pair in held_out}
    monolingual = [
        pair
        for pair in Grammar(rng, style=-0.5).sentences(TRAINING_SIZE)
        if tuple(pair.source()) not in unseen
    ]

    for name, part in (("dev", held_out[:DEV_SIZE]), ("test", held_out[DEV_SIZE:])):
        write(folder / f"{name}.src", (" ".join(pair.source()) for pair in part))
        write(folder / f"{name}.ref", (" ".join(pair.target()) for pair in part))
    write(folder / "pool.src", (" ".join(pair.source()) for pair in held_out))
    write(folder / "phrase-table.gz", phrase_table(training, held_out, rng))
    write(folder / "lm.arpa.gz", language_model(monolingual))
    write(folder / "moses.ini", config())
    write(folder / "pool.nbest.gz", pool(Path(moses).absolute(), folder))


if __name__ == "__main__":
    main()
