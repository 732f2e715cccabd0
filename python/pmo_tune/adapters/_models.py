"""What the adapters that run a model share: their options, and a store of vectors."""

import argparse
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

# This holds the longest list that pmo pairs, in 200 MB for a large model.
KEPT_VECTORS = 50_000


def positive(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        help="where the model runs, such as cpu or cuda:1 (default: a GPU, if any)",
    )
    parser.add_argument(
        "--half",
        action="store_true",
        help="use half precision, which on a GPU is faster and takes half the memory",
    )


def choose_device(typed: str | None) -> str:
    import torch

    return typed or ("cuda" if torch.cuda.is_available() else "cpu")


class Vectors:
    """This keeps the vectors of the texts last used, so that each is encoded once."""

    def __init__(self, encode: Callable[[list[str]], Iterable[Any]]) -> None:
        self.encode = encode
        self.kept: OrderedDict[str, Any] = OrderedDict()

    def of(self, texts: Iterable[str]) -> dict[str, Any]:
        distinct = list(dict.fromkeys(texts))
        if new := [text for text in distinct if text not in self.kept]:
            self.kept.update(zip(new, self.encode(new), strict=True))
        found = {text: self.kept[text] for text in distinct}
        for text in distinct:
            self.kept.move_to_end(text)
        while len(self.kept) > KEPT_VECTORS:
            self.kept.popitem(last=False)
        return found
