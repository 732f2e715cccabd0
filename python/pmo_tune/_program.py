"""Running the pmo program, and turning its messages into warnings and exceptions."""

import os
import re
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from numbers import Real
from pathlib import Path

from ._functions import SOCKET_VARIABLE, Function, command_of
from ._inputs import listed
from ._process import attend, has_display

Value = str | float | os.PathLike[str]
Option = Value | Iterable[Value] | Mapping[str, Value | Function] | None

# These take one value with commas. Any other option is repeated for each item of a
# list, since an item, such as a formula or a command, may have commas of its own.
JOINED_OPTIONS = {"metric", "metrics", "prefer", "preference"}
# A function has no time limit unless it is given one, since its caller can interrupt it.
FUNCTION_TIMEOUT = 1_000_000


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
            f"{name} must be a string, not a function; a function can serve as a "
            'metric, a feature or a utility, as in external={"name": function}'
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
                if keyword == "external" and callable(own):
                    own = command_of(name, own)
                yield f"{flag}={name}={spell(own, f'{keyword}[{name!r}]')}"
        elif isinstance(value, str | os.PathLike) or not isinstance(value, Iterable):
            yield f"{flag}={spell(value, keyword)}"
        else:
            items = [spell(item, keyword) for item in listed(value, keyword)]
            if items and keyword in JOINED_OPTIONS:
                items = [",".join(items)]
            yield from (f"{flag}={item}" for item in items)


def functions_in(external: Option) -> dict[str, Function]:
    if not isinstance(external, Mapping):
        return {}
    return {name: own for name, own in external.items() if callable(own)}


def start(words: list[str], calls: socket.socket | None) -> subprocess.Popen[bytes]:
    """Start pmo. Its programs can call this process' functions through `calls`."""
    # Adapters are to run in this environment, even if it was never activated.
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    environment = {"PMO_PYTHON": sys.executable, **os.environ, "PATH": path}
    if has_display():
        environment["PMO_PROGRESS"] = "1"
    inherited = []
    if calls is not None:
        environment[SOCKET_VARIABLE] = str(calls.fileno())
        inherited.append(calls.fileno())
    try:
        return subprocess.Popen(
            [executable(), "--quiet", *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            pass_fds=inherited,
        )
    except OSError as error:
        raise PmoError(f"cannot start the pmo program: {error}") from error


def communicate(
    words: list[str], functions: Mapping[str, Function]
) -> tuple[int, str, str]:
    own_end, other_end = socket.socketpair()
    with own_end:
        with other_end:
            process = start(words, other_end if functions else None)
        with process:
            try:
                output, log = attend(process, own_end, functions)
            except BaseException:
                # Killed outright, pmo would leave its run locked.
                process.terminate()
                process.communicate()
                raise
    return process.returncode, output, log


def run(
    words: list[str],
    options: list[dict[str, Option]],
    scratch: Path,
    stored_functions: Mapping[str, Function] | None = None,
) -> str:
    """Return the output. Messages name the files in `scratch` without their folder.

    The `stored_functions` are those that a stored run has declared already.
    """
    # They are not merged, so that pmo refuses an option that is given twice.
    flags = [flag for own in options for flag in arguments(own)]
    functions: dict[str, Function] = {}
    for own in options:
        functions |= functions_in(own.get("external"))
    if functions and all(own.get("external_timeout") is None for own in options):
        flags.append(f"--external-timeout={FUNCTION_TIMEOUT}")
    functions.update(stored_functions or {})
    status, output, log = communicate([*words, *flags], functions)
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
