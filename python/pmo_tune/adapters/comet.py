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
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ._models import Vectors, add_device_options, choose_device, positive
from ._protocol import Request, serve

DEFAULT_MODEL = "Unbabel/wmt22-comet-da"
DEFAULT_QE_MODEL = "Unbabel/wmt22-cometkiwi-da"
OPEN_QE_MODEL = "Unbabel/wmt20-comet-qe-da"


class Sample(NamedTuple):
    """The fields have COMET's names."""

    src: str
    mt: str
    ref: str | None

    def given(self) -> dict[str, str]:
        return {key: text for key, text in self._asdict().items() if text is not None}


def find_checkpoint(model: str) -> str:
    """Return the checkpoint that a file, a model's folder or a hub's name stands for."""
    from comet import download_model

    if Path(model).is_dir():
        for name in ["checkpoints/model.ckpt", "model.ckpt"]:
            if Path(model, name).is_file():
                return str(Path(model, name).absolute())
        sys.exit(f"{model} has no checkpoints/model.ckpt; name the .ckpt file itself")
    if model.endswith(".ckpt") or Path(model).is_file():
        return str(Path(model).absolute())
    try:
        return str(download_model(model))
    except KeyError:
        # COMET reports every failure of a download as an unknown model.
        sys.exit(
            f"cannot download {model}; check the name and the network. If the model "
            f"is gated, as {DEFAULT_QE_MODEL} is, accept its licence on Hugging Face "
            f"and set HF_TOKEN, or name an open one, such as {OPEN_QE_MODEL} for --qe"
        )


def load_model(name: str) -> Any:
    # It is imported late so that --help is quick and works without the library.
    try:
        from comet import load_from_checkpoint
    except ImportError as error:
        sys.exit(
            f"cannot import COMET: {error}; install pmo-tune[comet] under Python 3.12 "
            "or older, which COMET needs, and name that Python in the command"
        )
    return load_from_checkpoint(find_checkpoint(name))


class Comet:
    """This calls the model directly.

    COMET's own `predict` starts Lightning for each batch, which moves the model off its
    device afterwards, and takes the other tasks of a Slurm job for its own workers.
    """

    def __init__(self, name: str, args: argparse.Namespace) -> None:
        self.model = load_model(name)
        if args.qe and self.model.requires_references():
            sys.exit(f"{name} takes references; --qe needs one like {DEFAULT_QE_MODEL}")
        self.qe: bool = args.qe
        self.batch_size: int = args.batch
        self.half: bool = args.half
        self.device = choose_device(args.device)
        if self.half:
            self.model.encoder.half()
        self.model.eval().requires_grad_(False).to(self.device)
        # Such a model, as CometKiwi or xCOMET, encodes a sample's texts as one sequence.
        self.joins_texts = "input_segments" in self.model.hparams
        self.vectors = Vectors(self.encode)
        if not self.joins_texts:
            # The model is handed vectors in place of tokens, and keeps its own formula.
            self.model.get_sentence_embedding = lambda vectors, _mask: vectors

    def precision(self) -> Any:
        import torch

        kind = self.device.partition(":")[0]
        return torch.autocast(kind, dtype=torch.float16, enabled=self.half)

    def in_batches(self, items: list[Any]) -> Iterator[list[Any]]:
        for start in range(0, len(items), self.batch_size):
            yield items[start : start + self.batch_size]

    def encode(self, texts: list[str]) -> list[Any]:
        vectors: dict[str, Any] = {}
        # Texts of like length need little padding.
        for batch in self.in_batches(sorted(texts, key=len)):
            tokens = self.model.encoder.prepare_sample(batch).to(self.device)
            with self.precision():
                encoded = self.model.compute_sentence_embedding(
                    tokens["input_ids"], tokens["attention_mask"]
                )
            vectors.update(zip(batch, encoded.float(), strict=True))
        return [vectors[text] for text in texts]

    def predict_from_vectors(self, samples: list[dict[str, str]]) -> list[float]:
        import torch

        keys = ["src", "mt"]
        if self.model.requires_references():
            keys.append("ref")
        vectors = self.vectors.of(sample[key] for sample in samples for key in keys)
        inputs: dict[str, Any] = {}
        for key in keys:
            inputs[f"{key}_input_ids"] = torch.stack([vectors[s[key]] for s in samples])
            inputs[f"{key}_attention_mask"] = None
        return list(self.model.predict_step(inputs).scores.tolist())

    def predict_joined(self, samples: list[dict[str, str]]) -> list[float]:
        from lightning_fabric.utilities import move_data_to_device

        scores = []
        for batch in self.in_batches(samples):
            inputs = self.model.prepare_for_inference(batch)
            inputs = move_data_to_device(inputs, self.device)
            with self.precision():
                scores += self.model.predict_step(inputs).scores.tolist()
        return scores

    def predict(self, samples: list[Sample]) -> dict[Sample, float]:
        if not samples:
            return {}
        given = [sample.given() for sample in samples]
        if self.joins_texts:
            return dict(zip(samples, self.predict_joined(given), strict=True))
        return dict(zip(samples, self.predict_from_vectors(given), strict=True))

    def samples(self, request: Request) -> list[Sample]:
        source, hypothesis, references = request
        if references and not self.qe:
            return [Sample(source, hypothesis, reference) for reference in references]
        blank = "" if self.model.requires_references() else None
        return [Sample(source, hypothesis, blank)]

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
        help="Hugging Face name, folder or .ckpt file "
        f"(default: {DEFAULT_MODEL}; with --qe, {DEFAULT_QE_MODEL})",
    )
    parser.add_argument(
        "--qe", action="store_true", help="estimate quality, with no references"
    )
    parser.add_argument(
        "--batch",
        type=positive,
        default=32,
        metavar="N",
        help="texts encoded together (default: %(default)s)",
    )
    add_device_options(parser)
    args = parser.parse_args()
    model = args.model or (DEFAULT_QE_MODEL if args.qe else DEFAULT_MODEL)
    serve(lambda: Comet(model, args), needs_source=True)


if __name__ == "__main__":
    main()
