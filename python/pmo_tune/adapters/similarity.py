"""Serve a sentence-transformers model as an external metric or feature.

The score is the highest cosine similarity between the hypothesis and a
reference, or 0 without references.

Example:
    pip install sentence-transformers
    echo '{"source": "a dog", "hypothesis": "ein Hund", "references": ["der Hund"]}' |
        python3 -m pmo_tune.adapters.similarity
"""

import argparse
from typing import Any

from ._protocol import Request, serve

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Similarity:
    def __init__(self, model: str, qe: bool) -> None:
        # Imported late so that --help is quick and works without the library.
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(model)
        self.qe = qe
        self.vectors: dict[str, Any] = {}

    def embed(self, texts: list[str]) -> None:
        # A sentence's texts recur in the next batch, above all for consensus.
        self.vectors = {t: self.vectors[t] for t in texts if t in self.vectors}
        if new := [text for text in dict.fromkeys(texts) if text not in self.vectors]:
            vectors = self.model.encode(
                new, normalize_embeddings=True, show_progress_bar=False
            )
            self.vectors.update(zip(new, vectors, strict=True))

    def __call__(self, batch: list[Request]) -> list[float]:
        pairs = [
            [(hypothesis, other) for other in ([source] if self.qe else references)]
            for source, hypothesis, references in batch
        ]
        self.embed([text for own in pairs for pair in own for text in pair])
        # The dot product of unit vectors is their cosine.
        return [
            max((float(self.vectors[a] @ self.vectors[b]) for a, b in own), default=0.0)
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
    args = parser.parse_args()
    serve(lambda: Similarity(args.model, args.qe), needs_source=args.qe)


if __name__ == "__main__":
    main()
