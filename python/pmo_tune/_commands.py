"""A function for each command."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._data import Candidate, Candidates, Choice, References, Run, Score, Sets, Weights
from ._functions import Function
from ._inputs import Inputs, listed, set_arguments, temporary_inputs
from ._program import Option, functions_in, run

Names = str | Iterable[str]
AnyPath = str | os.PathLike[str]


def lines(output: str) -> list[str]:
    # splitlines() would also break a text at Unicode's line separators.
    return output.split("\n")[:-1]


def by_name(found: Run, values: list[float]) -> dict[str, float]:
    return dict(zip(found["metrics"], values, strict=True))


def score(
    hypotheses: Iterable[str | Candidate],
    references: References | None = None,
    *,
    metrics: Names = "bleu",
    sources: Iterable[str] | None = None,
    baseline: Iterable[str | Candidate] | None = None,
    **options: Option,
) -> dict[str, Score]:
    """Return each metric's corpus score, tested against any `baseline`.

    `references` has an item for each sentence: a string, or a list of them.
    """
    with temporary_inputs() as inputs:
        path = inputs.hypotheses(hypotheses, "hypotheses")
        words = ["score", "--json", "--nbest", str(path)]
        words += inputs.references(references, "--refs")
        own: dict[str, Option] = {"metrics": metrics, "source": inputs.sources(sources)}
        if baseline is not None:
            own["baseline"] = inputs.hypotheses(baseline, "baseline")
        return dict(json.loads(run(words, [own, options], inputs.folder)))


def sentence_scores(
    hypotheses: Iterable[str | Candidate],
    references: References | None = None,
    *,
    metrics: Names = "bleu",
    sources: Iterable[str] | None = None,
    **options: Option,
) -> dict[str, list[float]]:
    """Return each metric's score for every sentence."""
    with temporary_inputs() as inputs:
        path = inputs.hypotheses(hypotheses, "hypotheses")
        words = ["score", "--sentence", "--nbest", str(path)]
        words += inputs.references(references, "--refs")
        own: dict[str, Option] = {"metrics": metrics, "source": inputs.sources(sources)}
        output = run(words, [own, options], inputs.folder)
    columns = zip(*(line.split("\t") for line in lines(output)), strict=True)
    return {name: [float(cell) for cell in cells] for name, *cells in columns}


def mbr(
    candidates: Candidates,
    *,
    metric: str | None = None,
    sources: Iterable[str] | None = None,
    prune_with: Weights | AnyPath | None = None,
    pseudo_references: Candidates | None = None,
    **options: Option,
) -> list[Choice]:
    """Return each sentence's consensus translation, by minimum Bayes risk.

    The metric is chrF by default. With `quality=`, an estimator chooses first.
    """
    with temporary_inputs() as inputs:
        own: dict[str, Option] = {
            "nbest": inputs.candidates(candidates),
            "metric": metric,
            "source": inputs.sources(sources),
            "prune_with": None if prune_with is None else inputs.weights(prune_with),
        }
        if pseudo_references is not None:
            separate = Inputs(inputs.folder, "pseudo_reference_")
            own["pseudo_refs"] = separate.candidates(pseudo_references)
        output = run(["mbr", "--json"], [own, options], inputs.folder)
    return [json.loads(line) for line in lines(output)]


def rerank(
    candidates: Sets[Candidates],
    references: Sets[References],
    *,
    metrics: Names | None = None,
    features: Names | None = None,
    weights: Weights | AnyPath | None = None,
    sources: Sets[Iterable[str]] | None = None,
    test_candidates: Sets[Candidates] | None = None,
    test_references: Sets[References] | None = None,
    test_sources: Sets[Iterable[str]] | None = None,
    working_dir: AnyPath | None = None,
    **options: Option,
) -> Run:
    """Learn weights for the candidates' own features and the added `features`.

    The metrics are BLEU and chrF by default, and `weights` are those to start from.
    Without `features` a consensus and the length are tried; an empty list adds none.
    The run, its inputs and its report are kept only if there is a `working_dir`.
    Several sets of sentences come as dictionaries, whose keys a metric may name, as
    in "bleu@news".
    """
    if features is not None and not isinstance(features, str):
        # On the command line, naming no feature asks for the default ones.
        features = listed(features, "features") or "none"
    with temporary_inputs() as scratch:
        folder = Path(working_dir or scratch.folder / "run").resolve()
        inputs = Inputs(folder / "pmo-inputs")
        own: dict[str, Option] = {
            "metrics": metrics,
            "add_feature": features,
            "weights": None if weights is None else inputs.weights(weights),
            "working_dir": folder,
        }
        words = ["rerank"]
        words += set_arguments(inputs.folder, "", candidates, references, sources)
        words += set_arguments(
            inputs.folder, "test_", test_candidates, test_references, test_sources
        )
        run(words, [own, options], inputs.folder)
        found = frontier(folder, external=functions_in(options.get("external")))
        if test_candidates is not None:
            report = run(["report", "--json", str(folder)], [], inputs.folder)
            found["tests"] = {}
            for tested in json.loads(report)["answer"]["sets"]:
                found["tests"][tested["name"]] = {
                    "scores": tested["scores"],
                    "metrics": by_name(found, tested["scores"]),
                    "against": tested["against"],
                    "judged": tested.get("judged", {"scores": []}),
                }
            if len(found["tests"]) == 1:
                (found["test"],) = found["tests"].values()
        return found


def apply(
    weights: Weights | AnyPath,
    candidates: Candidates,
    *,
    sources: Iterable[str] | None = None,
    **options: Option,
) -> list[Choice]:
    """Return each sentence's best candidate under weights, their file or their run."""
    with temporary_inputs() as inputs:
        own: dict[str, Option] = {
            "apply": inputs.weights(weights),
            "nbest": inputs.candidates(candidates),
            "source": inputs.sources(sources),
        }
        output = run(["rerank", "--json"], [own, options], inputs.folder)
    return [json.loads(line) for line in lines(output)]


def explain(working_dir: AnyPath, **options: Option) -> dict[str, Any]:
    """Return a stored run's `features` by falling influence, and `advice`.

    The explanation is also added to the run's report.
    """
    words = ["explain", "--json", str(Path(working_dir).absolute())]
    with temporary_inputs() as inputs:
        return dict(json.loads(run(words, [options], inputs.folder)))


def frontier(
    working_dir: AnyPath,
    *,
    select: str | int | None = None,
    prefer: Iterable[float] | None = None,
    output: AnyPath | None = None,
    external: Mapping[str, Function] | None = None,
    **options: Option,
) -> Run:
    """Return a stored run's points, and the weights that `select` or `prefer` asks for.

    With neither, they are the run's result. They are also written to any `output`,
    which is the only way to get the config of a decoder's run. `external` gives the
    run's functions again, in case new weights need new scores.
    """
    words = ["frontier", "--json", str(Path(working_dir).absolute())]
    with temporary_inputs() as inputs:
        scratch = inputs.folder / "chosen"
        path = Path(output or scratch)
        own: dict[str, Option] = {"select": select, "prefer": prefer, "output": path}
        printed = json.loads(run(words, [own, options], inputs.folder, external))
        del printed["written"]
        found: Run = printed
        for point in found["points"]:
            point["metrics"] = by_name(found, point["scores"])
        chosen = path.read_bytes()
        is_config = not chosen.startswith(b"{")
        if is_config:
            return found
        found["weights"] = json.loads(chosen)
        for point in found["points"]:
            if point["pareto"] or point["selected"]:
                own = {"select": point["iteration"], "output": scratch}
                run(words, [own], inputs.folder, external)
                point["weights"] = json.loads(scratch.read_bytes())
    return found
