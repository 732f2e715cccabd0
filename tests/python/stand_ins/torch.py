"""In place of the library."""

from types import SimpleNamespace

cuda = SimpleNamespace(is_available=lambda: False)
