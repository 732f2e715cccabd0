"""Running the pmo program, and turning its messages into warnings and exceptions."""

import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from numbers import Real
from pathlib import Path

from ._inputs import listed

Value = str | float | os.PathLike[str]
Option = Value | Iterable[Value] | Mapping[str, Value] | None

# These take one value with commas. Any other option is repeated for each item of a
# list, since an item, such as a formula or a command, may have commas of its own.
JOINED_OPTIONS = {"metric", "metrics", "prefer", "preference"}


class PmoError(Exception):
    """pmo refused its input or failed. The message has the cause and a remedy."""


class PmoWarning(UserWarning):
    """pmo gave a result, but doubts that it is the one that was meant."""


@cache
def executable() -> str:
    """The binary that was installed with this package; in a checkout, that on PATH."""
    for installed in metadata.distributions(name="pmo-tune"):
        for file in installed.files or []:
            if file.name == "pmo" and Path(file.locate()).is_file():
                return str(file.locate())
    return "pmo"


def spell(value: object, name: str) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, str | Real):
        return str(value)
    if callable(value):
        raise TypeError(
            f"{name} must be a string, not a function; pmo runs programs, so give a "
            "shell command, or compute the values first and put them under each "
            'candidate\'s "metrics" or "features"'
        )
    raise TypeError(
        f"{name} must be a string, a number or a path, not {type(value).__name__}"
    )


def arguments(options: Mapping[str, Option]) -> Iterator[str]:
    for keyword, value in options.items():
        # Python reserves the option's own name.
        flag = "--continue" if keyword == "resume" else f"--{keyword.replace('_', '-')}"
        if value is None or value is False:
            continue
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            for name, own in value.items():
                yield f"{flag}={name}={spell(own, f'{keyword}[{name!r}]')}"
        elif isinstance(value, str | os.PathLike) or not isinstance(value, Iterable):
            yield f"{flag}={spell(value, keyword)}"
        else:
            items = [spell(item, keyword) for item in listed(value, keyword)]
            if items and keyword in JOINED_OPTIONS:
                items = [",".join(items)]
            yield from (f"{flag}={item}" for item in items)


def communicate(words: list[str]) -> tuple[int, str, str]:
    # Adapters are to run in this environment, even if it was never activated.
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    try:
        process = subprocess.Popen(
            [executable(), "--quiet", *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PMO_PYTHON": sys.executable, **os.environ, "PATH": path},
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise PmoError(f"cannot start the pmo program: {error}") from error
    with process:
        try:
            output, log = process.communicate()
        except BaseException:
            # Killed outright, pmo would leave its programs running and its run locked.
            process.terminate()
            process.communicate()
            raise
    return process.returncode, output, log


def run(words: list[str], options: list[dict[str, Option]], scratch: Path) -> str:
    """Return the output. Messages name the files in `scratch` without their folder."""
    # They are not merged, so that pmo refuses an option that is given twice.
    flags = [flag for own in options for flag in arguments(own)]
    status, output, log = communicate([*words, *flags])
    log = re.sub(re.escape(f"{scratch}/") + "([0-9a-f]{16}/)?", "", log)
    before, *parts = re.split(r"(?m)^pmo: (warning|error): ", log)
    problems = [before.removeprefix("error: ").partition("\nUsage:")[0]]
    for kind, message in zip(parts[::2], parts[1::2], strict=True):
        if kind == "warning":
            # The caller of the public function is to be named.
            warnings.warn(message.strip(), PmoWarning, stacklevel=3)
        else:
            problems.append(message)
    if status != 0:
        raise PmoError("".join(problems).strip() or f"pmo ended with status {status}")
    return output
