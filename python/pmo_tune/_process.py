"""Attending to a running pmo: its output, its progress, and its calls of functions."""

import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Mapping

from ._functions import Function, answer_batch

PROGRESS_PREFIX = b"pmo: progress: "


def has_display() -> bool:
    """Tell whether a person watches standard error, on a terminal or in a notebook."""
    return "ipykernel" in sys.modules or sys.stderr.isatty()


class Log:
    """This keeps pmo's messages, and shows its progress on one line that is rewritten."""

    def __init__(self) -> None:
        self.messages = bytearray()
        self.unfinished_line = b""
        self.shown_width = 0

    def add(self, chunk: bytes) -> None:
        *lines, self.unfinished_line = (self.unfinished_line + chunk).split(b"\n")
        for line in lines:
            if line.startswith(PROGRESS_PREFIX):
                self.show(line.removeprefix(PROGRESS_PREFIX).decode())
            else:
                self.messages += line + b"\n"

    def show(self, progress: str) -> None:
        if progress or self.shown_width:
            end = "" if progress else "\r"
            padded = progress.ljust(self.shown_width)
            print(f"\r{padded}", end=end, file=sys.stderr, flush=True)
        self.shown_width = len(progress)

    def text(self) -> str:
        return (self.messages + self.unfinished_line).decode(errors="replace")


def attend(
    process: subprocess.Popen[bytes],
    calls: socket.socket,
    functions: Mapping[str, Function],
) -> tuple[str, str]:
    """Return pmo's output and its messages, once it has closed both.

    The functions run in the caller's own thread, where their models were loaded and
    where an interrupt arrives.
    """
    assert process.stdout and process.stderr
    output = bytearray()
    log = Log()
    with selectors.DefaultSelector() as selector, calls.makefile("rb") as batches:
        selector.register(process.stdout, selectors.EVENT_READ, output.extend)
        selector.register(process.stderr, selectors.EVENT_READ, log.add)
        selector.register(calls, selectors.EVENT_READ)
        open_pipes = 2
        while open_pipes:
            for key, _ in selector.select():
                if key.fileobj is calls:
                    line = batches.readline()
                    if line.endswith(b"\n"):
                        calls.sendall(answer_batch(functions, line))
                    else:
                        selector.unregister(calls)
                elif chunk := os.read(key.fd, 1 << 16):
                    key.data(chunk)
                else:
                    selector.unregister(key.fileobj)
                    open_pipes -= 1
    log.show("")
    return output.decode(errors="replace"), log.text()
