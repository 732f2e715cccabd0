#!/usr/bin/env python3
"""Serve a sentence-transformers model as an external metric.

Standard input has one JSON request a line, and an empty line ends a batch.
The answer to a batch is one number a line, in order: the highest cosine
similarity between the hypothesis and a reference, or 0 without references.

Example:
    pip install sentence-transformers
    echo '{"source": "a dog", "hypothesis": "ein Hund", "references": ["der Hund"]}' |
        scripts/similarity_metric.py
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any, NamedTuple

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Request(NamedTuple):
    hypothesis: str
    references: list[str]


def parse_request(line: bytes) -> Request:
    match json.loads(line.decode("utf-8")):
        case {"hypothesis": str(hypothesis), "references": list(references)} if all(
            isinstance(reference, str) for reference in references
        ):
            return Request(hypothesis, references)
    raise ValueError('expected a "hypothesis" string and a "references" string list')


def read_batches(lines: Iterable[bytes]) -> Iterator[list[Request]]:
    batch: list[Request] = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            yield batch
            batch = []
            continue
        try:
            batch.append(parse_request(line))
        except ValueError as error:
            sys.exit(f"similarity_metric.py: input line {number}: {error}")
    if batch:
        yield batch


def score_batch(model: Any, batch: list[Request]) -> list[float]:
    # Candidates for one sentence share references, so most texts repeat.
    rows: dict[str, int] = {}
    for hypothesis, references in batch:
        if references:
            for text in (hypothesis, *references):
                rows.setdefault(text, len(rows))
    if not rows:
        return [0.0] * len(batch)
    # The dot product of unit vectors is their cosine.
    vectors = model.encode(
        list(rows), normalize_embeddings=True, show_progress_bar=False
    )
    return [
        max(
            (float(vectors[rows[hypothesis]] @ vectors[rows[r]]) for r in references),
            default=0.0,
        )
        for hypothesis, references in batch
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "model",
        nargs="?",
        default=DEFAULT_MODEL,
        metavar="MODEL",
        help="Hugging Face name or local folder (default: %(default)s)",
    )
    args = parser.parse_args()

    # Bytes in and out, so that the locale does not choose the encoding.
    output = sys.stdout.buffer
    # Anything a library prints would otherwise be read as a score.
    with redirect_stdout(sys.stderr):
        # Imported late so that --help is quick and works without the library.
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(args.model)
        for batch in read_batches(sys.stdin.buffer):
            output.writelines(b"%.6f\n" % score for score in score_batch(model, batch))
            output.flush()


if __name__ == "__main__":
    main()
