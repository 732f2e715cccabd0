"""Several development sets, given as dictionaries."""

import pmo_tune as pmo
import pytest

STYLES = {
    "formal": "we do not know what {} is about",
    "casual": "no idea , folks , what {} says",
}


def candidates(topic: str) -> list[list[pmo.Candidate]]:
    return [
        [
            {"text": text.format(f"{topic} {at}"), "features": {"formality": -rank}}
            for rank, text in enumerate(STYLES.values())
        ]
        for at in range(4)
    ]


def references(topic: str, style: str) -> list[str]:
    return [STYLES[style].format(f"{topic} {at}") for at in range(4)]


def test_each_set_has_its_own_metric() -> None:
    run = pmo.rerank(
        {"news": candidates("report"), "talks": candidates("talk")},
        {"talks": references("talk", "casual"), "news": references("report", "formal")},
        metrics=["bleu@news", "bleu@talks"],
        select="bleu@talks",
        test_candidates={"talks": candidates("speech")},
        test_references={"talks": references("speech", "casual")},
    )
    assert run["points"][0]["scores"][0] == 1
    assert run["test"]["metrics"] == {"bleu@news": None, "bleu@talks": 1}
    assert run["tests"] == {"talks": run["test"]}


def test_a_mistake_in_a_set_is_named() -> None:
    lists = {"news": candidates("report")}
    with pytest.raises(ValueError, match="news_references has 3 items"):
        pmo.rerank(lists, {"news": references("report", "formal")[:3]})
    with pytest.raises(pmo.PmoError, match="`news` has no --refs"):
        pmo.rerank(lists, {"nwes": references("report", "formal")})
    with pytest.raises(ValueError, match="cannot name a set"):
        pmo.rerank({"../news": candidates("report")}, {})
