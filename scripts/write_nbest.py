#!/usr/bin/env python3
"""Run pmo_tune.adapters.write_nbest from a checkout, with nothing installed."""

import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
runpy.run_module("pmo_tune.adapters.write_nbest", run_name="__main__")
