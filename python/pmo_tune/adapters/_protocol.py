"""The program's side of the protocol for external metrics."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from typing import NamedTuple

# A large batch is answered in parts of this size, so that pmo sees it advance.
PART = 256


class Request(NamedTuple):
    source: str
    hypothesis: str
    # This is empty for a feature, and for a sentence whose references are all blank.
    references: list[str]


Metric = Callable[[list[Request]], Iterable[float]]


def parse_requests(line: bytes) -> list[Request]:
    """Read a line, which holds one request or a sentence's group of them."""
    match json.loads(line.decode("utf-8")):
        case {"hypothesis": str(hypothesis), "references": list(references), **rest}:
            source = rest.get("source", "")
            if isinstance(source, str) and all(isinstance(r, str) for r in references):
                return [Request(source, hypothesis, references)]
        case {
            "source": str(source),
            "hypotheses": list(hypotheses),
            "references": list(references),
            "pairs": list(pairs),
        }:
            return [Request(source, hypotheses[h], references[r]) for h, r in pairs]
    raise ValueError('expected "source" and "hypothesis" strings, and "references"')


def read_batches(lines: Iterable[bytes]) -> Iterator[list[Request]]:
    batch: list[Request] = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                batch += parse_requests(line)
            except ValueError as error:
                sys.exit(f"input line {number}: {error}")
        elif batch:
            yield batch
            batch = []
    if batch:
        yield batch


def ask_for_groups() -> None:
    """Tell pmo to send groups, unless a filter that may not know them is in between."""
    own_pipes = f"{os.fstat(0).st_ino} {os.fstat(1).st_ino}"
    if os.environ.get("PMO_PIPES") == own_pipes:
        sys.stdout.buffer.write(b"groups\n")


def serve(load: Callable[[], Metric], *, needs_source: bool) -> None:
    """Answer the batches on standard input with the metric that `load` returns."""
    ask_for_groups()
    # Input and output are bytes, so that the locale does not choose the encoding.
    output = sys.stdout.buffer
    metric = None
    # Anything a library prints would otherwise be read as a score.
    with redirect_stdout(sys.stderr):
        for batch in read_batches(sys.stdin.buffer):
            if metric is None:
                # A model would give plausible scores all the same.
                if needs_source and not any(request.source for request in batch):
                    sys.exit("this metric reads the source; give pmo --source")
                metric = load()
            for start in range(0, len(batch), PART):
                scores = metric(batch[start : start + PART])
                output.writelines(b"%.6f\n" % score for score in scores)
                output.flush()
