"""The types of what goes in and comes out. All are plain lists and dictionaries."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict, TypeVar


class _Text(TypedDict):
    text: str


class Candidate(_Text, total=False):
    """A translation with its features, and any metrics computed beforehand."""

    features: Mapping[str, float | Sequence[float]]
    metrics: Mapping[str, float]


# Each sentence's candidates, or the path of an n-best list.
Candidates = Iterable[Iterable[str | Candidate]] | PathLike[str]
# Each sentence's reference, or its references.
References = Iterable[str | Iterable[str]]
_OfSet = TypeVar("_OfSet")
# One set of sentences, or several under their names.
Sets: TypeAlias = _OfSet | Mapping[str, _OfSet]


class Request(TypedDict):
    """What an external metric is asked. A feature's request has no references."""

    source: str
    hypothesis: str
    references: list[str]


class _Score(TypedDict):
    score: float
    signature: str


class Score(_Score, total=False):
    """A corpus score. The optional keys compare it with a baseline."""

    baseline: float
    difference: float
    interval: list[float]
    p_bootstrap: float
    p_bootstrap_sacrebleu: float
    p_randomisation: float


class _Hypothesis(TypedDict):
    text: str
    # Both are None where a list in a file has no entry for the sentence.
    position: int | None
    score: float | None


class Hypothesis(_Hypothesis, total=False):
    """A candidate, with its position among those of its sentence."""

    detokenized: str


class _Choice(Hypothesis):
    id: int | str


class Choice(_Choice, total=False):
    """The best candidate of a sentence."""

    top: list[Hypothesis]


class _Weights(TypedDict):
    format: int
    dense: dict[str, float]
    sparse: dict[str, float]


class Weights(_Weights, total=False):
    """The contents of a weights file."""

    features: dict[str, Any]


class _Point(TypedDict):
    iteration: int
    scores: list[float]
    # These are the same scores, by the names of their metrics.
    metrics: dict[str, float]
    pareto: bool
    selected: bool
    length_ratio: float
    origin: str
    decoder_seconds: float
    pmo_seconds: float
    estimated: bool
    expected: dict[str, Any] | None
    test: dict[str, list[float]]
    # The judges' `scores`, and under `test` those by test set.
    judged: dict[str, Any]
    chosen_by: list[str]


class Point(_Point, total=False):
    """One set of weights that was tried. Scores are in the order of the metrics."""

    # Only if the point is Pareto-optimal or selected, in a reranker's run.
    weights: Weights


class _Run(TypedDict):
    metrics: list[str]
    judges: list[str]
    signatures: list[str]
    points: list[Point]
    result: int
    passes: float
    loads: int
    constraints: list[dict[str, Any]]
    gains_nothing: bool
    expects_harm: bool | None
    sparse_penalty: str | dict[str, float] | None
    estimate: dict[str, Any] | None


class Run(_Run, total=False):
    """What `pmo frontier --json` prints, and a reranker's chosen weights."""

    weights: Weights
    # The chosen weights' `scores` on the test candidates, the same by name under
    # `metrics`, and how they fare `against` each baseline.
    test: dict[str, Any]
    # The same under the name of each test set. `test` is there only if there is one.
    tests: dict[str, dict[str, Any]]
