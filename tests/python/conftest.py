"""These tests need the package on PYTHONPATH or installed, and pmo on PATH."""

import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _own_folder(
    tmp_path: Path,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("PMO_CACHE_MB", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def stand_ins(monkeypatch: pytest.MonkeyPatch) -> None:
    """Child processes get small imitations of the libraries that load models."""
    folder = Path(__file__).parent / "stand_ins"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
