"""Configures Moses and gathers its n-best lists under varied weights into one pool."""

import subprocess
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple


class Weights(NamedTuple):
    """Holds a value for each tuneable feature. The defaults are Moses' starting weights."""

    word: float = -1
    phrase: float = 0.2
    translation: tuple[float, float, float, float] = (0.2, 0.2, 0.2, 0.2)
    distortion: float = 0.3
    lm: float = 0.5

    def lines(self) -> list[str]:
        return [
            f"WordPenalty0= {self.word}",
            f"PhrasePenalty0= {self.phrase}",
            f"TranslationModel0= {' '.join(map(str, self.translation))}",
            f"Distortion0= {self.distortion}",
            f"LM0= {self.lm}",
        ]


NBEST_SIZE = 18

# Poor weights are here too: without their output, no weights could score badly on the pool.
POOL_WEIGHTS = [
    Weights(),
    Weights(distortion=0.1),
    Weights(distortion=-0.1),
    Weights(distortion=0.05, lm=0.2, translation=(0.2, 0.2, 0.4, 0.2)),
    Weights(word=-0.7, distortion=0.02, lm=0.15, translation=(0.1, 0.1, 0.4, 0.2)),
    Weights(
        word=-0.7,
        phrase=-0.7,
        distortion=0.01,
        lm=0.1,
        translation=(0.2, 0.2, 0.5, 0.2),
    ),
    # These weights give short and long output.
    Weights(
        word=-0.3, phrase=0, distortion=0.02, lm=0.15, translation=(0.2, 0.3, 0.7, 0.3)
    ),
    Weights(word=-0.2, phrase=-0.5, distortion=0.02, lm=0.2),
    Weights(word=0, distortion=0.05),
    Weights(word=1, distortion=0.1),
    Weights(word=-2, distortion=0.1),
    # These weights neglect or reverse each model.
    Weights(lm=0.02),
    Weights(translation=(-0.1, -0.1, -0.1, -0.1)),
    Weights(distortion=-0.5, lm=0.1),
]

CONFIG = """\
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
12

# Plain stack search: cube pruning breaks ties by memory address, so its runs differ.
[search-algorithm]
0

[stack]
30

[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=4 \
path=./phrase-table.gz input-factor=0 output-factor=0
Distortion
KENLM name=LM0 factor=0 path=./lm.arpa.gz order=3

[weight]
UnknownWordPenalty0= 1
"""


def config() -> list[str]:
    """Return the lines of `moses.ini`."""
    return CONFIG.splitlines() + Weights().lines()


def decode(moses: Path, folder: Path, weights: Weights) -> list[str]:
    """Return Moses' n-best lines for `pool.src` in `folder`."""
    with TemporaryDirectory() as scratch:
        nbest = Path(scratch, "nbest")
        command = [str(moses), "-config", "moses.ini", "-input-file", "pool.src"]
        command += ["-threads", "1", "-verbose", "0"]
        command += ["-weight-overwrite", " ".join(weights.lines())]
        command += ["-n-best-list", str(nbest), str(NBEST_SIZE), "distinct"]
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            raise SystemExit(
                f"{moses} ended with status {result.returncode}:\n{result.stderr}"
            )
        return nbest.read_text(encoding="utf-8").splitlines()


def pool(moses: Path, folder: Path) -> list[str]:
    """Return the union of the n-best lists under all of `POOL_WEIGHTS`, grouped by id."""
    candidates: defaultdict[int, dict[tuple[str, str], str]] = defaultdict(dict)
    for weights in POOL_WEIGHTS:
        for line in decode(moses, folder, weights):
            sentence, text, features, _total = line.split("|||")
            candidates[int(sentence)].setdefault((text, features), line)
    # Sorting by text puts similar lines together, which compresses better.
    return [
        line
        for sentence in sorted(candidates)
        for _, line in sorted(candidates[sentence].items())
    ]
