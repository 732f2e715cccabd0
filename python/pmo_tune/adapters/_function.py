"""Pass pmo's requests to a function in the Python process that started pmo."""

import json
import os
import socket
import sys

from .._functions import SOCKET_VARIABLE
from ._protocol import ask_for_groups, read_batches


def main() -> None:
    name, _, _ = sys.argv[1].partition("@")
    if SOCKET_VARIABLE not in os.environ:
        sys.exit(
            f"`{name}` was a Python function; call pmo_tune with "
            f'external={{"{name}": function}}'
        )
    ask_for_groups()
    caller = socket.socket(fileno=int(os.environ[SOCKET_VARIABLE])).makefile("rwb")
    for batch in read_batches(sys.stdin.buffer):
        requests = [request._asdict() for request in batch]
        caller.write(json.dumps([name, requests]).encode() + b"\n")
        caller.flush()
        for numbers in json.loads(caller.readline()):
            sys.stdout.buffer.write(" ".join(map(repr, numbers)).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
