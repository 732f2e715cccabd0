"""Serve a COMET model as an external metric or feature. Give pmo --source.

With several references, the highest score counts. With none, a model that
needs one gets a blank one, and any other estimates quality from the source.

Example:
    pip install unbabel-comet
    pmo score --source test.src --refs test.ref --metrics comet test.out \\
        --external "comet=python3 -m pmo_tune.adapters.comet"
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

from ._protocol import Request, serve

DEFAULT_MODEL = "Unbabel/wmt22-comet-da"
DEFAULT_QE_MODEL = "Unbabel/wmt22-cometkiwi-da"


class Sample(NamedTuple):
    """The fields have COMET's names."""

    src: str
    mt: str
    ref: str | None


class Comet:
    def __init__(self, model: str, qe: bool, batch_size: int) -> None:
        # Imported late so that --help is quick and works without the library.
        import torch
        from comet import download_model, load_from_checkpoint

        is_file = model.endswith(".ckpt") or Path(model).is_file()
        self.model = load_from_checkpoint(model if is_file else download_model(model))
        if qe and self.model.requires_references():
            sys.exit(
                f"{model} takes references; --qe needs one like {DEFAULT_QE_MODEL}"
            )
        self.qe = qe
        self.batch_size = batch_size
        self.gpus = int(torch.cuda.is_available())

    def samples(self, request: Request) -> list[Sample]:
        source, hypothesis, references = request
        if references and not self.qe:
            return [Sample(source, hypothesis, reference) for reference in references]
        blank = "" if self.model.requires_references() else None
        return [Sample(source, hypothesis, blank)]

    def predict(self, samples: list[Sample]) -> dict[Sample, float]:
        if not samples:
            return {}
        prediction = self.model.predict(
            [{k: v for k, v in s._asdict().items() if v is not None} for s in samples],
            batch_size=self.batch_size,
            gpus=self.gpus,
            progress_bar=False,
        )
        return dict(zip(samples, prediction.scores, strict=True))

    def __call__(self, batch: list[Request]) -> list[float]:
        samples = [self.samples(request) for request in batch]
        distinct = dict.fromkeys(sample for own in samples for sample in own)
        # COMET takes the keys of all samples from the first.
        scores = self.predict([s for s in distinct if s.ref is None])
        scores |= self.predict([s for s in distinct if s.ref is not None])
        return [max(scores[sample] for sample in own) for own in samples]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "model",
        nargs="?",
        metavar="MODEL",
        help="Hugging Face name or .ckpt file "
        f"(default: {DEFAULT_MODEL}; with --qe, {DEFAULT_QE_MODEL})",
    )
    parser.add_argument(
        "--qe", action="store_true", help="estimate quality, with no references"
    )
    parser.add_argument(
        "--batch",
        type=int,
        default=32,
        metavar="N",
        help="samples scored together (default: %(default)s)",
    )
    args = parser.parse_args()
    model = args.model or (DEFAULT_QE_MODEL if args.qe else DEFAULT_MODEL)
    serve(lambda: Comet(model, args.qe, args.batch), needs_source=True)


if __name__ == "__main__":
    main()
