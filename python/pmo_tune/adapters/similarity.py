"""Serve a sentence-transformers model as an external metric or feature.

The score is the highest cosine similarity between the hypothesis and a
reference, or 0 without references.

Example:
    pip install sentence-transformers
    echo '{"source": "a dog", "hypothesis": "ein Hund", "references": ["der Hund"]}' |
        python3 -m pmo_tune.adapters.similarity
"""

import argparse
import math
from typing import Any

from ._models import Vectors, add_device_options
from ._protocol import Request, serve

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Similarity:
    def __init__(self, model: str, qe: bool, device: str | None, half: bool) -> None:
        # It is imported late so that --help is quick and works without the library.
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(model, device=device)
        if half:
            self.model.half()
        self.qe = qe
        self.vectors = Vectors(self.encode)

    def encode(self, texts: list[str]) -> list[Any]:
        """Return unit vectors, in single precision whatever the model's."""
        vectors = self.model.encode(texts, show_progress_bar=False).astype("float32")
        return [vector / (math.sqrt(vector @ vector) or 1.0) for vector in vectors]

    def __call__(self, batch: list[Request]) -> list[float]:
        pairs = [
            [(hypothesis, other) for other in ([source] if self.qe else references)]
            for source, hypothesis, references in batch
        ]
        vectors = self.vectors.of(t for own in pairs for pair in own for t in pair)
        # The dot product of unit vectors is their cosine.
        return [
            max((float(vectors[a] @ vectors[b]) for a, b in own), default=0.0)
            for own in pairs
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
    parser.add_argument(
        "--qe", action="store_true", help="compare with the source, not the references"
    )
    add_device_options(parser)
    args = parser.parse_args()
    serve(
        lambda: Similarity(args.model, args.qe, args.device, args.half),
        needs_source=args.qe,
    )


if __name__ == "__main__":
    main()
