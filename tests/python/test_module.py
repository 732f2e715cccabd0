"""The module against sacreBLEU and plain loops. The sentences are model-written."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy
import pmo_tune as pmo
import pytest
import sacrebleu

doubtful_text = pytest.mark.filterwarnings("ignore::pmo_tune.PmoWarning")

REFERENCES = [
    "Die alte Brücke bleibt am Montag gesperrt.",
    "Morgen regnet es im ganzen Land.",
    "Wir fahren mit dem Zug nach Köln.",
]
HYPOTHESES = [
    "Die alte Brücke ist am Montag gesperrt.",
    "Morgen wird es im ganzen Land regnen.",
    "Wir nehmen den Zug nach Köln.",
]
# Texts that the files between Python and pmo could split, drop or take for a format.
AWKWARD = [
    '0 ||| {"id": 0, "text": "a"} ||| 1',
    "two\nlines and\r\na\rthird",
    " a\u2028b\tc  d\x85e 😀 ",
    "",
]


def noisy_list(seed: int) -> tuple[list[list[pmo.Candidate]], list[str]]:
    """Candidates with wrong words, whose number the feature `errors` gives away."""
    generator = random.Random(seed)
    words = [f"w{number}" for number in range(200)]
    references = [generator.sample(words, 10) for _ in range(30)]

    def candidate(reference: list[str]) -> pmo.Candidate:
        wrong = generator.sample(range(10), generator.randint(0, 5))
        text = " ".join("x" if at in wrong else w for at, w in enumerate(reference))
        features = {"errors": len(wrong), "noise": generator.random()}
        return {"text": text, "features": features}

    candidates = [[candidate(own) for _ in range(6)] for own in references]
    return candidates, [" ".join(own) for own in references]


def texts(choices: list[pmo.Choice]) -> list[str]:
    return [choice["text"] for choice in choices]


def test_scores_equal_sacrebleus() -> None:
    second = ["Am Montag ist die alte Brücke gesperrt.", None, HYPOTHESES[2]]
    pairs = zip(REFERENCES, second, strict=True)
    references = [[first, other] if other else first for first, other in pairs]
    metrics = ["bleu", "chrf", "ter"]
    found = pmo.score(HYPOTHESES, references, metrics=metrics, sacrebleu=True)
    for name in metrics:
        peer = getattr(sacrebleu, f"corpus_{name}")(HYPOTHESES, [REFERENCES, second])
        assert found[name]["score"] == pytest.approx(peer.score / 100)


@doubtful_text
def test_awkward_texts_keep_their_places() -> None:
    references = [AWKWARD[0], "two lines\nand a fourth", "a b c", ""]
    pairs = zip(AWKWARD, references, strict=True)
    expected = [sacrebleu.sentence_chrf(text, [own]).score / 100 for text, own in pairs]
    found = pmo.sentence_scores(AWKWARD, references, metrics="chrf")
    assert found == {"chrf": pytest.approx(expected)}
    assert texts(pmo.mbr([[text] for text in AWKWARD], sources=AWKWARD)) == AWKWARD


def test_a_byte_order_mark_changes_no_score() -> None:
    found = pmo.score(["\ufeffa", "b"], ["a", "\ufeffb"], metrics="wer")
    assert found["wer"]["score"] == 0


@doubtful_text
def test_a_last_sentence_that_is_blank_everywhere_counts() -> None:
    found = pmo.sentence_scores(["a", ""], ["a", " "], sources=["a", ""], metrics="wer")
    assert found == {"wer": [0, 0]}


def test_a_baseline_is_compared() -> None:
    found = pmo.score(REFERENCES, REFERENCES, baseline=HYPOTHESES, metrics="chrf")
    baseline = sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES]).score / 100
    assert found["chrf"]["difference"] == pytest.approx(1 - baseline)
    assert set(found["chrf"]) == set(pmo.Score.__annotations__)


@pytest.mark.usefixtures("stand_ins")
def test_programs_and_precomputed_metrics_need_no_references() -> None:
    hypotheses: Any = [
        {"text": "a b", "metrics": {"mqm": numpy.float32(0.25)}},
        {"text": "c", "metrics": {"mqm": 0.75}},
    ]
    external = {"qe": "python3 -m pmo_tune.adapters.comet --qe"}
    found = pmo.score(
        hypotheses, metrics=["mqm", "qe"], sources=["a", "c"], external=external
    )
    assert [found["mqm"]["score"], found["qe"]["score"]] == [0.5, 0.75]


def test_mbr_equals_a_double_loop() -> None:
    candidates = [[entry["text"] for entry in own] for own in noisy_list(1)[0][:8]]
    for own, choice in zip(candidates, pmo.mbr(candidates, top=6), strict=True):
        means = [
            sum(sacrebleu.sentence_chrf(text, [other]).score for other in own) / 600
            for text in own
        ]
        assert choice["score"] == pytest.approx(max(means))
        found = {entry["position"]: entry["score"] for entry in choice["top"]}
        assert found == pytest.approx(dict(enumerate(means)))


def test_mbr_takes_pseudo_references_of_its_own() -> None:
    (choice,) = pmo.mbr(
        [["a b", "a c"]], metric="wer", pseudo_references=[["a c", "x c"]], prune=True
    )
    assert choice["text"] == "a c"
    assert choice["score"] == pytest.approx(0.25)


@doubtful_text
def test_an_empty_list_of_features_adds_none() -> None:
    run = pmo.rerank(*noisy_list(1), features=[], folds=0, decodes=2)
    assert set(run["weights"]["dense"]) == {"errors", "noise"}


@doubtful_text
def test_learned_weights_carry_over_to_new_text() -> None:
    (dev, dev_references), (test, references) = noisy_list(1), noisy_list(2)
    run = pmo.rerank(
        dev,
        dev_references,
        features=["consensus:chrf"],
        test_candidates=test,
        test_references=references,
    )
    assert not os.listdir()
    assert set(pmo.Run.__annotations__) <= set(run)
    assert set(pmo.Point.__annotations__) <= set(run["points"][run["result"]])

    first = pmo.score([own[0] for own in test], references)["bleu"]["score"]
    chosen = texts(pmo.apply(run["weights"], test))
    tuned = pmo.score(chosen, references)["bleu"]["score"]
    assert tuned > first + 0.2
    assert run["points"][run["result"]]["test"]["test"][0] == pytest.approx(tuned)
    assert texts(pmo.mbr(test, prune_with=run["weights"], keep=1)) == chosen
    for point in run["points"]:
        if point["pareto"]:
            found = pmo.score(texts(pmo.apply(point["weights"], dev)), dev_references)
            assert found["bleu"]["score"] == pytest.approx(point["scores"][0])


@doubtful_text
def test_a_stored_run_outlives_its_inputs() -> None:
    candidates, references = noisy_list(1)
    run = pmo.rerank(candidates, references, working_dir="-a run", decodes=3, folds=0)
    assert pmo.frontier("-a run") == run
    start = pmo.frontier("-a run", select=0, output="start.json")
    assert start["weights"] == start["points"][0]["weights"] != run["weights"]
    assert pmo.apply("start.json", candidates) == pmo.apply(
        "-a run", candidates, select=0
    )
    assert pmo.frontier("-a run", prefer=[0.5, 0.5])["estimate"]
    with pytest.raises(pmo.PmoError, match="--continue"):
        pmo.rerank(candidates, references, working_dir="-a run")
    resumed = pmo.rerank(candidates, references, working_dir="-a run", resume=True)
    assert resumed["weights"] == run["weights"]


@doubtful_text
def test_a_run_is_explained_by_falling_influence() -> None:
    candidates, references = noisy_list(1)
    run = pmo.rerank(candidates, references, metrics="bleu", working_dir="run", folds=0)
    features = pmo.explain("run")["features"]
    influences = [feature["influence"] for feature in features]
    assert influences == sorted(influences, reverse=True)
    weights = {feature["name"]: feature["weight"] for feature in features}
    assert weights == pytest.approx(run["weights"]["dense"])


def test_a_decoders_run_gives_its_config() -> None:
    tune = """pmo example . && pmo tune --source dev.src --refs dev.ref --decodes 1 \
        --config moses.ini --decoder 'pmo replay --pool pool.nbest.gz --pool-source pool.src'"""
    subprocess.run(tune, shell=True, check=True, capture_output=True)
    assert "weights" not in pmo.frontier("pmo-work", select=0, output="start.ini")
    assert "[weight]" in Path("start.ini").read_text()


def test_a_list_may_be_a_file() -> None:
    Path("list").write_text("0 ||| a b ||| 1\n0 ||| c d ||| 2\n0 ||| c d ||| 3\n")
    assert texts(pmo.mbr(Path("list"))) == ["c d"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("a b", ["a b"]), TypeError, "hypotheses must be a list"),
        (({"a"}, ["a"]), TypeError, "not set"),
        (([], []), ValueError, "no sentences"),
        ((HYPOTHESES, [REFERENCES]), ValueError, "one item for each sentence"),
        ((["a", ""], ["a"]), ValueError, "references has 1 items but hypotheses has 2"),
        ((["a", None], ["a", "b"]), TypeError, "hypotheses[1]"),
        ((["a", "b"], ["a", float("nan")]), TypeError, "references[1]"),
        (
            ([{"text": "a", "metrics": {"m": 1e999}}], ["a"]),
            ValueError,
            "hypotheses[0]",
        ),
        ((["a \ud83d"], ["a"]), ValueError, "hypotheses[0] has half a surrogate"),
        ((["a"], ["a \ud83d"]), ValueError, "references[0] has half a surrogate"),
        ((["a"],), pmo.PmoError, "needs references"),
        ((["a"], ["a " * 1_100_000]), pmo.PmoError, "references.plain: line 1"),
    ],
)
def test_wrong_input_is_named(arguments: Any, error: type, words: str) -> None:
    with pytest.raises(error, match=re.escape(words)) as raised:
        pmo.score(*arguments)
    assert tempfile.gettempdir() not in str(raised.value)


def test_wrong_options_are_named() -> None:
    with pytest.raises(pmo.PmoError, match="did you mean `bleu`"):
        pmo.score(HYPOTHESES, REFERENCES, metrics="blue")
    with pytest.raises(pmo.PmoError, match="(?s)--lower-case.*--lowercase"):
        pmo.score(HYPOTHESES, REFERENCES, lower_case=True)
    with pytest.raises(ValueError, match=re.escape("candidates[1] is empty")):
        pmo.mbr([["a"], []])
    with pytest.raises(TypeError, match=re.escape("candidates[0] must be a list")):
        pmo.mbr(HYPOTHESES)


def test_a_table_is_not_read_by_its_column_names() -> None:
    class Table:
        columns = ("first", "second")

        def __iter__(self) -> Any:
            return iter(self.columns)

    with pytest.raises(TypeError, match="references must be a list, not Table"):
        pmo.score(["a", "b"], Table())


def test_each_formula_of_a_list_is_an_option_of_its_own() -> None:
    counts = 'while read -r line; do [ -z "$line" ] || echo 1 4; done'
    found = pmo.score(
        HYPOTHESES,
        metrics=["p", "q"],
        external={"p": counts, "q": counts},
        external_score=["p(a, b) = a / b", "q(a, b) = 1 - a / b"],
    )
    assert [found["p"]["score"], found["q"]["score"]] == [0.25, 0.75]


@pytest.mark.parametrize(
    ("external", "words"),
    [
        (len, "external must be a string, not a function"),
        ({"m": ["python3", "m.py"]}, "not list"),
    ],
)
def test_only_a_string_goes_to_the_shell(external: Any, words: str) -> None:
    with pytest.raises(TypeError, match=re.escape(words)):
        pmo.score(HYPOTHESES, REFERENCES, metrics="m", external=external)


def test_results_go_by_the_names_that_were_typed() -> None:
    hypotheses: Any = [{"text": "a", "metrics": {"COMET": 0.5}}]
    metrics = ["COMET", "chrf", "0.5*COMET+0.5*chrF"]
    assert list(pmo.score(hypotheses, ["a"], metrics=metrics)) == metrics
    assert list(pmo.sentence_scores(hypotheses, ["a"], metrics=metrics)) == metrics


@doubtful_text
def test_a_choice_with_runners_up_is_one_hypothesis() -> None:
    choices: Any = pmo.mbr([["a b", "a c"]], top=2)
    assert pmo.sentence_scores(choices, ["a b"], metrics="wer") == {"wer": [0]}


def test_a_warning_points_at_the_caller() -> None:
    with pytest.warns(pmo.PmoWarning, match="line 2: the only reference") as caught:
        pmo.score(HYPOTHESES, [REFERENCES[0], "", REFERENCES[2]])
    assert {warning.filename for warning in caught} == {__file__}


def test_an_interrupt_ends_the_metrics_program() -> None:
    external = {"slow": "echo $$ > new; mv new pid; exec sleep 600"}
    call = f"score(['a'], ['a'], metrics='slow', external={json.dumps(external)})"
    # A shell's background job starts with SIGINT ignored.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{heed}; from pmo_tune import score; {call}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as python:
        while python.poll() is None and not Path("pid").exists():
            time.sleep(0.01)
        python.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in python.communicate()[1]
    command_line = Path("/proc", Path("pid").read_text().strip(), "cmdline")
    for _ in range(3000):
        try:
            if not command_line.read_bytes():
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("the program is still running")


def test_the_manuals_example_prints_what_it_says() -> None:
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", page))
    printed = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")
    assert printed.splitlines() == re.findall(r"(?m)^print.*  # (.*)", code) != []


def test_a_stored_run_keeps_its_inputs_and_its_metrics() -> None:
    candidates = [list(pair) for pair in zip(HYPOTHESES, REFERENCES, strict=True)]
    options: dict[str, Any] = {"features": "characters", "working_dir": "kept"}
    options |= {"folds": 0}
    test = {"test_candidates": candidates, "test_references": REFERENCES}
    options["waive"] = "test-overlap"
    run = pmo.rerank(candidates, REFERENCES, metrics="chrf", **test, **options)
    rivals = [rival["name"] for rival in run["test"]["against"]]
    assert rivals == ["first-best", "MBR (chrF)"]
    resumed = pmo.rerank(candidates, REFERENCES, resume=True, **options)
    assert resumed["metrics"] == ["chrf"] and resumed["weights"] == run["weights"]
    options["working_dir"] = None
    again = pmo.rerank(
        candidates, REFERENCES, metrics="chrf", weights=run["weights"], **options
    )
    assert again["points"][0]["scores"] == run["points"][run["result"]]["scores"]
