"""The program's side of the protocol for external metrics."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from typing import NamedTuple


class Request(NamedTuple):
    source: str
    hypothesis: str
    # Empty for a feature, and for a sentence whose references are all blank.
    references: list[str]


Metric = Callable[[list[Request]], Iterable[float]]


def parse_request(line: bytes) -> Request:
    match json.loads(line.decode("utf-8")):
        case {"hypothesis": str(hypothesis), "references": list(references), **rest}:
            source = rest.get("source", "")
            if isinstance(source, str) and all(isinstance(r, str) for r in references):
                return Request(source, hypothesis, references)
    raise ValueError('expected "source" and "hypothesis" strings, and "references"')


def read_batches(lines: Iterable[bytes]) -> Iterator[list[Request]]:
    batch: list[Request] = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                batch.append(parse_request(line))
            except ValueError as error:
                sys.exit(f"input line {number}: {error}")
        elif batch:
            yield batch
            batch = []
    if batch:
        yield batch


def serve(load: Callable[[], Metric], *, needs_source: bool) -> None:
    """Answer the batches on standard input with the metric that `load` returns."""
    # Bytes in and out, so that the locale does not choose the encoding.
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
            output.writelines(b"%.6f\n" % score for score in metric(batch))
            output.flush()
