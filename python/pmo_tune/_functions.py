"""Serving Python functions as external metrics.

pmo runs a small program for each, `adapters/_function.py`. That passes every batch
back to this process through a socket that it inherits.
"""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._data import Request

Function = Callable[[list[Request]], Iterable[Any]]

SOCKET_VARIABLE = "PMO_FUNCTIONS"


def command_of(name: str, function: Function) -> str:
    """Return the command that stands for a function in pmo's options and files."""
    try:
        code = inspect.getsource(function)
    except (OSError, TypeError):
        code = getattr(function, "__qualname__", type(function).__qualname__)
    # A run's scores belong to the command, so an edit of the code must change it.
    version = hashlib.sha256(code.encode()).hexdigest()[:8]
    # Nothing shows which model a function uses, so it stays out of the user's cache.
    return f"PMO_CACHE_MB=0 python3 -m pmo_tune.adapters._function {name}@{version}"


def as_numbers(answer: Any, place: str) -> list[float]:
    """Read a request's score or its statistics, which may be NumPy's or PyTorch's."""
    if hasattr(answer, "tolist"):
        answer = answer.tolist()
    items = answer if isinstance(answer, list | tuple) else [answer]
    if not items or not all(hasattr(item, "__float__") for item in items):
        raise TypeError(f"{place} must be a number, not {answer!r}")
    numbers = [float(item) for item in items]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{place} must be finite, not {answer!r}")
    return numbers


def answer_batch(functions: Mapping[str, Function], line: bytes) -> bytes:
    """Call the function that a line names, and return the line of its answers."""
    name, requests = json.loads(line)
    place = f"external[{name!r}]"
    if name not in functions:
        raise TypeError(f"the run was made with a function as {place}; give it again")
    count = len(requests)
    returned = functions[name](requests)
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
        raise TypeError(
            f"{place} gets a list of requests, and must return a list with a number "
            f"for each, not {type(returned).__name__}"
        )
    answers = [as_numbers(answer, f"an answer of {place}") for answer in returned]
    if len(answers) != count:
        raise ValueError(f"{place} gave {len(answers)} answers to {count} requests")
    return json.dumps(answers).encode() + b"\n"
