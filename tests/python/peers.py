"""Call the named function of sacreBLEU, moocore or fastChrF for each JSON question on stdin."""

import json
import sys
from typing import Any


def corpus_scores(
    hypotheses: list[str], references: list[list[str]], tokenize: str, lowercase: bool
) -> dict[str, float]:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    metrics = {
        "bleu": BLEU(tokenize=tokenize, lowercase=lowercase),
        "chrf": CHRF(lowercase=lowercase),
        "chrf++": CHRF(lowercase=lowercase, word_order=2),
    }
    return {
        name: metric.corpus_score(hypotheses, references).score / 100
        for name, metric in metrics.items()
    }


def p_values(
    system: list[str], baseline: list[str], references: list[str], kind: str
) -> list[float]:
    """For BLEU and chrF, by the test `bs` or `ar`."""
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF
    from sacrebleu.significance import PairedTest

    test = PairedTest(
        [("baseline", baseline), ("system", system)],
        {"bleu": BLEU(tokenize="none", force=True), "chrf": CHRF()},
        [references],
        test_type=kind,
        n_samples=4000,
    )
    results: dict[str, Any] = test()[1]
    return [float(results[name][1].p_value) for name in ("BLEU", "chrF2")]


def hypervolume(
    points: list[list[float]], reference: list[float], maximise: list[bool]
) -> float:
    import moocore  # type: ignore[import-untyped]

    return float(moocore.hypervolume(points, ref=reference, maximise=maximise))


def consensus(hypotheses: list[str], aggregate: bool) -> list[float]:
    """Each hypothesis' chrF against all of them."""
    import fastchrf

    if aggregate:
        scores = fastchrf.aggregate_chrf([hypotheses], [hypotheses])[0]
    else:
        rows = fastchrf.pairwise_chrf([hypotheses], [hypotheses])[0]
        scores = [sum(row) / len(row) for row in rows]
    return [score / 100 for score in scores]


def main() -> None:
    function: Any = {
        "corpus_scores": corpus_scores,
        "p_values": p_values,
        "hypervolume": hypervolume,
        "consensus": consensus,
    }[sys.argv[1]]
    questions = json.loads(sys.stdin.buffer.read())
    print(json.dumps([function(**question) for question in questions]))


if __name__ == "__main__":
    main()
