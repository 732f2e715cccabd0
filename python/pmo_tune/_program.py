"""Running the pmo program, and turning its messages into warnings and exceptions."""

import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

Value = str | float | os.PathLike[str]
Option = Value | Iterable[Value] | Mapping[str, Value] | None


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


def spell(value: Value) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def arguments(options: Mapping[str, Option]) -> Iterator[str]:
    for keyword, value in options.items():
        # Python reserves the option's own name.
        flag = "--continue" if keyword == "resume" else f"--{keyword.replace('_', '-')}"
        if value is None or value is False:
            continue
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={name}={spell(own)}" for name, own in value.items())
        elif isinstance(value, str | os.PathLike) or not isinstance(value, Iterable):
            yield f"{flag}={spell(value)}"
        elif items := [spell(item) for item in value]:
            yield f"{flag}={','.join(items)}"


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
