"""The programs, and the real n-best lists that all of them are timed on."""

import gzip
import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

from timing import run

POOLED = 20
# A stand-in gives recorded lists whatever its weights are, which pmo rightly refuses.
STAND_IN_WAIVERS = ["--waive", "ignored-weights,changed-decoder"]


@dataclass
class Bench:
    pmo: Path
    peers: list[Path]
    system: Path
    folder: Path

    def peer(self, name: str) -> Path | None:
        found = next(
            (folder / name for folder in self.peers if (folder / name).exists()),
            shutil.which(name),
        )
        return Path(found) if found else None

    @property
    def config(self) -> Path:
        return self.folder / "system.ini"

    @property
    def references(self) -> Path:
        return self.system / "dev.ref"

    def step_file(self, step: int, name: str) -> Path:
        return self.folder / "lists" / f"run{step}.{name}"

    def nbest(self, step: int) -> Path:
        return self.step_file(step, "best100.out.gz")

    def system_options(self, decoder: str | Path) -> list[str | Path]:
        return [
            "--source",
            self.system / "dev.src",
            "--refs",
            self.references,
            "--decoder",
            decoder,
            "--config",
            self.config,
        ]

    def driver_arguments(self, decoder: Path) -> list[str | Path]:
        return [self.system / "dev.src", self.references, decoder, self.config]

    def write_config(self) -> None:
        self.config.write_text(
            (self.system / "moses.ini")
            .read_text()
            .replace("path=./", f"path={self.system}/")
        )

    def decode_lists(self) -> None:
        """Sampled PRO never quite settles, so it fills every step. Existing lists are kept."""
        if self.nbest(POOLED + 1).exists():
            return
        decoder = self.peer("moses")
        if decoder is None:
            raise SystemExit(
                "the lists are decoded by `moses`, which was not found; "
                "name its folder with --peers"
            )
        method = [
            "--pairwise-ranked",
            "--metrics",
            "bleu",
            "--patience",
            "0",
            "--maximum-iterations",
            str(POOLED + 1),
        ]
        run(
            [
                self.pmo,
                "mert-moses",
                *self.driver_arguments(decoder),
                *method,
                "--no-filter",
                "--working-dir",
                "lists",
                "--continue",
            ],
            self.folder,
        )

    def stand_in(self, name: str, produce: str) -> Path:
        """A decoder whose list is what the shell text `produce` prints, given `$step` from 1."""
        script, counter = self.folder / name, self.folder / f"{name}.step"
        counter.write_text("0")
        script.write_text(f"""#!/bin/sh
cd '{self.folder}'
while [ $# -gt 0 ]; do
  case $1 in
    -show-weights) exec cat lists/features.list;;
    -n-best-list) step=$(($(cat '{counter}') + 1)); echo $step >'{counter}'; {produce} >"$2";;
  esac
  shift
done
""")
        script.chmod(0o755)
        return script


@dataclass
class Sample:
    """One list, also as parallel lines for the peers that take no list."""

    nbest: Path
    references: Path
    hypotheses: list[list[str]]
    reference_lines: list[str]

    def pairs(self) -> tuple[list[str], list[str]]:
        pairs = [
            (text, line)
            for texts, line in zip(self.hypotheses, self.reference_lines, strict=True)
            for text in texts
        ]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def sample(bench: Bench, joined: int, sentences: int | None = None) -> Sample:
    """The last pooled list, with `joined` sentences at a time made into one."""
    with gzip.open(bench.nbest(POOLED), "rt") as lines:
        rows = [line.split("|||") for line in lines]
    lists = [
        list(group) for _, group in itertools.groupby(rows, key=lambda row: int(row[0]))
    ][:sentences]
    references = bench.references.read_text().splitlines()
    stem = bench.folder / f"sample-{joined}-{len(lists)}"
    made = Sample(stem.with_suffix(".nbest"), stem.with_suffix(".ref"), [], [])
    with made.nbest.open("w") as out:
        for start in range(0, len(lists) - joined + 1, joined):
            entries = list(zip(*lists[start : start + joined], strict=False))
            texts = [" ".join(part[1].strip() for part in parts) for parts in entries]
            for text, parts in zip(texts, entries, strict=True):
                out.write(
                    f"{start // joined} ||| {text}  |||{parts[0][2]}|||{parts[0][3]}"
                )
            made.hypotheses.append(texts)
            made.reference_lines.append(" ".join(references[start : start + joined]))
    made.references.write_text("\n".join(made.reference_lines) + "\n")
    return made
