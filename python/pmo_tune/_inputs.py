"""Writing Python's lists as the files that pmo reads."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from ._data import Candidate, Candidates, References, Sets, Weights

Item = TypeVar("Item")


def listed(items: Iterable[Item], name: str) -> list[Item]:
    # A table iterates over its columns, and only its owner knows which are meant.
    if hasattr(items, "columns"):
        raise TypeError(
            f"{name} must be a list, not {type(items).__name__}; give one column, "
            'as in table["reference"], or the rows of several, as in '
            'table[["first", "second"]].values.tolist()'
        )
    # These would iterate, but over characters, over keys, or in no fixed order.
    is_wrong = isinstance(items, str | bytes | Mapping | set | frozenset)
    if is_wrong or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, not {type(items).__name__}")
    return list(items)


def check_characters(text: str, name: str) -> None:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name} has half a surrogate pair at index {error.start}, which is no "
            'character; text.encode("utf-8", "ignore").decode() drops it'
        ) from None


def as_line(text: str, name: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a string, not {type(text).__name__}")
    check_characters(text, name)
    # Every metric reads a line break as a space.
    return text.replace("\r", " ").replace("\n", " ")


def as_plain_data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    # The numbers and arrays of NumPy and PyTorch.
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a number")


def as_json_line(sentence: int, candidate: str | Candidate, name: str) -> str:
    record = {"text": candidate} if isinstance(candidate, str) else candidate
    if not isinstance(record, Mapping) or not isinstance(record.get("text"), str):
        raise TypeError(f'{name} must be a string, or a dictionary with a "text"')
    check_characters(record["text"], name)
    # A choice that pmo has made is one candidate here, without its runners-up.
    own = {key: value for key, value in record.items() if key != "top"}
    try:
        return json.dumps(
            {**own, "id": sentence}, allow_nan=False, default=as_plain_data
        )
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None


class Inputs:
    """The files of one set of sentences. Each is named after its argument."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self.folder = folder
        self.prefix = prefix
        self.counted: tuple[str, int] | None = None

    def by_sentence(self, items: Iterable[Item], name: str) -> list[Item]:
        """pmo would forgive blank lines at the end of a file, so lengths are checked."""
        items = listed(items, name)
        if not items:
            raise ValueError(f"{name} has no sentences")
        other, count = self.counted = self.counted or (name, len(items))
        if len(items) != count:
            raise ValueError(
                f"{name} has {len(items)} items but {other} has {count}; "
                "each needs one item for each sentence"
            )
        return items

    def write(self, name: str, lines: Iterable[str]) -> Path:
        contents = "".join(f"{line}\n" for line in lines).encode("utf-8")
        # A stored run names its inputs, so those of a later call must not replace them.
        path = self.folder / hashlib.sha256(contents).hexdigest()[:16] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        return path

    def hypotheses(self, texts: Iterable[str | Candidate], name: str) -> Path:
        # pmo drops a reference's byte-order mark, as it would from a file of these.
        numbered = enumerate(
            text.removeprefix("\ufeff") if isinstance(text, str) else text
            for text in self.by_sentence(texts, name)
        )
        lines = (as_json_line(at, text, f"{name}[{at}]") for at, text in numbered)
        return self.write(name, lines)

    def candidates(self, candidates: Candidates) -> Path:
        if isinstance(candidates, os.PathLike):
            return Path(candidates).absolute()
        name = f"{self.prefix}candidates"

        def lines() -> Iterator[str]:
            for sentence, own in enumerate(self.by_sentence(candidates, name)):
                place = f"{name}[{sentence}]"
                if not (own := listed(own, place)):
                    raise ValueError(f'{place} is empty; give it at least ""')
                for at, candidate in enumerate(own):
                    yield as_json_line(sentence, candidate, f"{place}[{at}]")

        return self.write(name, lines())

    def sources(self, sources: Iterable[str] | None) -> Path | None:
        if sources is None:
            return None
        name = f"{self.prefix}sources"
        numbered = enumerate(self.by_sentence(sources, name))
        lines = [as_line(text, f"{name}[{at}]") for at, text in numbered]
        return self.write(name, lines)

    def references(self, references: References | None, flag: str) -> list[str]:
        """Return the arguments that name their files."""
        if references is None:
            return []
        name = f"{self.prefix}references"
        rows = []
        for at, own in enumerate(self.by_sentence(references, name)):
            place = f"{name}[{at}]"
            is_single = isinstance(own, str) or not isinstance(own, Iterable)
            texts: list[Any] = [own] if is_single else listed(own, place)
            rows.append([as_line(text, place) for text in texts] or [""])
        arguments = []
        for column in range(max(map(len, rows))):
            # A blank line is no reference.
            lines = (row[column] if column < len(row) else "" for row in rows)
            path = self.write(f"{name}{column or ''}.plain", lines)
            arguments.append(f"{flag}={path}")
        return arguments

    def weights(self, weights: Weights | str | os.PathLike[str]) -> Path:
        if isinstance(weights, str | os.PathLike):
            return Path(weights)
        return self.write("weights", [json.dumps(weights, default=as_plain_data)])


def by_set(argument: Any, name: str) -> dict[str, Any]:
    """Return an argument's items by the name of their set, which may be empty."""
    if argument is None:
        return {}
    if not isinstance(argument, Mapping):
        return {"": argument}
    for key in argument:
        # The name becomes part of a file's name. pmo checks the rest of its form.
        if not isinstance(key, str) or not re.fullmatch(r"[\w-]+", key):
            raise ValueError(
                f"{name} has the key {key!r}, which cannot name a set; "
                "use letters, digits, _ and -"
            )
    return dict(argument)


def set_arguments(
    folder: Path,
    prefix: str,
    candidates: Sets[Candidates] | None,
    references: Sets[References] | None,
    sources: Sets[Iterable[str]] | None,
) -> list[str]:
    """Write the development sets or the test sets, and return their arguments."""
    lists = by_set(candidates, f"{prefix}candidates")
    refs = by_set(references, f"{prefix}references")
    texts = by_set(sources, f"{prefix}sources")
    flag = "--" + prefix.replace("_", "-")
    arguments = []
    for name in lists | refs | texts:
        inputs = Inputs(folder, f"{name}_{prefix}" if name else prefix)
        # An option that has no set's name takes the path alone.
        of_set = f"={name}" if name else ""
        if name in lists:
            arguments.append(f"{flag}nbest{of_set}={inputs.candidates(lists[name])}")
        if name in texts:
            arguments.append(f"{flag}source{of_set}={inputs.sources(texts[name])}")
        arguments += inputs.references(refs.get(name), f"{flag}refs{of_set}")
    return arguments


@contextmanager
def temporary_inputs() -> Iterator[Inputs]:
    with tempfile.TemporaryDirectory(prefix="pmo-") as folder:
        yield Inputs(Path(folder).resolve())
