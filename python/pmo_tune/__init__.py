"""Score, rerank and choose among translations with pmo.

Any further keyword of a function is an option of its command: `lowercase=True` is
`--lowercase`, and `external={"comet": command}` is `--external comet=COMMAND`.
"""

from ._commands import apply, explain, frontier, mbr, rerank, score, sentence_scores
from ._data import Candidate, Choice, Hypothesis, Point, Request, Run, Score, Weights
from ._program import PmoError, PmoWarning

__all__ = [
    "Candidate",
    "Choice",
    "Hypothesis",
    "PmoError",
    "PmoWarning",
    "Point",
    "Request",
    "Run",
    "Score",
    "Weights",
    "apply",
    "explain",
    "frontier",
    "mbr",
    "rerank",
    "score",
    "sentence_scores",
]
