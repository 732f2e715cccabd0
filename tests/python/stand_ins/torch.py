"""In place of the library: a tensor is a list."""

from contextlib import nullcontext
from types import SimpleNamespace

cuda = SimpleNamespace(is_available=lambda: False)
float16 = "float16"
stack = list


def autocast(*_, **__):
    return nullcontext()
