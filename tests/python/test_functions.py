"""Python functions as external metrics. The sentences are model-written."""

import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy
import pmo_tune as pmo
import pytest

# The first candidates are far shorter than their references.
pytestmark = pytest.mark.filterwarnings("ignore:the translations are")

REFERENCES = [
    "Die alte Brücke bleibt am Montag gesperrt.",
    "Morgen regnet es im ganzen Land.",
]
CANDIDATES = [
    [
        "Die Brücke ist zu.",
        "Die alte Brücke ist am Montag gesperrt.",
        "Die alte Brücke.",
    ],
    ["Morgen Regen.", "Morgen regnet es im Land.", "Morgen regnet es überall."],
]
FIRST = [own[0] for own in CANDIDATES]


def overlap_of(hypothesis: str, references: list[str]) -> float:
    words = set(hypothesis.split())
    wanted = set(" ".join(references).split())
    return len(words & wanted) / len(words | wanted) if wanted else len(words) / 10


def overlap(requests: list[pmo.Request]) -> list[float]:
    return [overlap_of(own["hypothesis"], own["references"]) for own in requests]


def test_a_function_gets_the_requests_in_the_callers_thread() -> None:
    calls = []

    def noted(requests: list[pmo.Request]) -> Any:
        calls.append((os.getpid(), threading.get_ident(), requests))
        return numpy.array(overlap(requests))

    sources = ["The old bridge stays closed on Monday.", "It will rain tomorrow."]
    found = pmo.sentence_scores(
        FIRST, REFERENCES, sources=sources, metrics="m", external={"m": noted}
    )
    assert found["m"] == pytest.approx([2 / 9, 1 / 7], abs=1e-6)
    requests = [
        {"source": source, "hypothesis": text, "references": [reference]}
        for source, text, reference in zip(sources, FIRST, REFERENCES, strict=True)
    ]
    assert calls == [(os.getpid(), threading.get_ident(), requests)]


def test_a_function_serves_as_utility_and_gets_a_sentence_together() -> None:
    texts = [" ".join(f"w{word}" for word in range(n, 2 * n + 1)) for n in range(30)]
    sizes = []

    def noted(requests: list[pmo.Request]) -> list[float]:
        sizes.append(len(requests))
        return overlap(requests)

    (choice,) = pmo.mbr([texts], sources=["w"], metric="m", external={"m": noted})
    totals = [sum(overlap_of(text, [other]) for other in texts) for text in texts]
    assert choice["position"] == totals.index(max(totals))
    assert sizes == [256, 30 * 30 - 256]


def test_a_function_serves_as_metric_and_feature_and_results_have_names() -> None:
    options: dict[str, Any] = {"external": {"m": overlap}}
    run = pmo.rerank(
        CANDIDATES, REFERENCES, metrics="m,chrf", features="m", folds=0, **options
    )
    start = run["points"][0]
    assert start["metrics"] == {
        "m": pytest.approx((2 / 9 + 1 / 7) / 2),
        "chrf": start["scores"][1],
    }
    chosen = pmo.apply(run["weights"], CANDIDATES, **options)
    assert [choice["position"] for choice in chosen] == [1, 1]


def test_a_function_may_give_statistics() -> None:
    found = pmo.score(
        FIRST,
        metrics="p",
        external={"p": lambda requests: [(1, 4)] * len(requests)},
        external_score="p(a, b) = a / b",
    )
    assert found["p"]["score"] == 0.25


def test_a_function_stays_out_of_the_cache() -> None:
    pmo.score(FIRST, REFERENCES, metrics="m", external={"m": overlap})
    assert list(Path(os.environ["XDG_CACHE_HOME"]).iterdir()) == []


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (lambda requests: 1 / 0, ZeroDivisionError, "division"),
        (lambda requests: 0.5, TypeError, "must return a list"),
        (lambda requests: [0.5], ValueError, "1 answers to 2 requests"),
        (lambda requests: ["0.5", "0.5"], TypeError, "must be a number"),
        (lambda requests: [0.5, numpy.nan], ValueError, "must be finite"),
    ],
)
def test_a_functions_fault_reaches_the_caller(
    function: Any, kind: type[Exception], words: str
) -> None:
    with pytest.raises(kind, match=words):
        pmo.score(FIRST, REFERENCES, metrics="m", external={"m": function})


def test_a_notebook_shows_the_progress_of_slow_scoring(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    def slow(requests: list[pmo.Request]) -> list[float]:
        # Progress is shown after a second.
        time.sleep(1.1)
        return overlap(requests)

    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    pmo.score(FIRST, REFERENCES, metrics="m", external={"m": slow})
    assert "\rm: 1 of 2 requests" in capsys.readouterr().err
