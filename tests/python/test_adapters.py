"""The adapters, run as pmo runs them. The sentences are model-written."""

import json
import subprocess
import sys
from pathlib import Path

import pmo_tune as pmo
import pytest
import sentencepiece

pytestmark = pytest.mark.usefixtures("stand_ins")


def run(arguments: str, text: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *f"pmo_tune.adapters.{arguments}".split()]
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", check=False
    )


def batch(*requests: tuple[str, str, list[str]]) -> str:
    keys = ("source", "hypothesis", "references")
    lines = [json.dumps(dict(zip(keys, request, strict=True))) for request in requests]
    return "\n".join(lines) + "\n\n"


def scores(arguments: str, text: str) -> list[float]:
    outcome = run(arguments, text)
    assert outcome.returncode == 0, outcome.stderr
    return [float(line) for line in outcome.stdout.splitlines()]


MIXED = batch(
    ("a b", "a x", []),
    ("a b", "x y", ["x", "x y"]),
    ("a b", "", ["x"]),
    ("a b", "x y", ["x"]),
)


def test_comet_takes_the_best_reference_and_survives_blanks() -> None:
    assert scores("comet", MIXED * 2) == [0, 1, 0, 0.5] * 2


def test_comet_needs_no_references_to_estimate_quality() -> None:
    assert scores("comet --qe", MIXED) == [0.5, 0, 0, 0]
    # Each sentence gets what it has, whatever the first of the batch has.
    assert scores("comet kiwi", MIXED) == [0.5, 1, 0, 0.5]
    assert "takes references" in run("comet --qe other", MIXED).stderr


def test_similarity_is_the_highest_cosine() -> None:
    text = batch(("e", "a", ["e", "ae"]), ("a", "a", []), ("a", "", ["a"]))
    assert scores("similarity", text) == [0.707107, 0, 0]
    assert scores("similarity --qe", text * 2) == [0, 1, 0] * 2


@pytest.mark.parametrize("adapter", ["comet", "similarity --qe"])
def test_a_forgotten_source_is_refused(adapter: str) -> None:
    outcome = run(adapter, batch(("", "a", ["a"])))
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert "--source" in outcome.stderr


@pytest.mark.parametrize("adapter", ["comet", "similarity"])
def test_mbr_encodes_each_text_once(adapter: str) -> None:
    # The pairs of so many texts fill several batches, which come as groups.
    texts = [f"{'a' * (n % 5 + 1)} {'e' * (n // 5 + 1)}" for n in range(30)]
    command = f"python3 -m pmo_tune.adapters.{adapter}"

    def choose(command: str) -> list[pmo.Choice]:
        return pmo.mbr([texts], sources=["s"], metric="m", external={"m": command})

    grouped = choose(command)
    encoded = Path("encoded").read_text().splitlines()
    assert sorted(text for text in encoded if text != "s") == sorted(texts)
    assert encoded.count("s") <= 1
    # A filter that knows only single requests gets no groups.
    assert choose(f"tee sent | {command}") == grouped
    assert "pairs" not in Path("sent").read_text()


def test_comet_finds_the_checkpoint_in_a_models_folder() -> None:
    Path("gated/checkpoints").mkdir(parents=True)
    assert "has no checkpoints/model.ckpt" in run("comet gated", MIXED).stderr
    Path("gated/checkpoints/model.ckpt").touch()
    assert scores("comet gated", MIXED) == [0, 1, 0, 0.5]


def test_comet_says_how_to_get_a_gated_model() -> None:
    assert "HF_TOKEN" in run("comet gated", MIXED).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--temperature 0.5", "needs --samples"),
        ("--samples 4 --beam 4", "not allowed with"),
        ("--samples 4 --temperature 0", "above 0"),
    ],
)
def test_write_nbest_refuses_options_that_do_not_fit(options: str, words: str) -> None:
    assert words in run(f"write_nbest --model any {options}", "A dog.\n").stderr


def test_a_bad_request_is_named_by_its_line() -> None:
    assert "input line 6" in run("similarity", MIXED + '{"hypothesis": 1}\n').stderr


def test_sentencepiece_scores_as_sacrebleu_does_on_its_pieces() -> None:
    from sacrebleu.metrics.bleu import BLEU

    references = ["Die alte Brücke bleibt am Montag gesperrt.", "Es regnet.", "Ja."]
    hypotheses = ["Die alten Brücken sind montags gesperrt.", "\u200b", ""]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(references), model_prefix="small", vocab_size=27
    )
    model = sentencepiece.SentencePieceProcessor(model_file="small.model")
    for name, texts in {"ref": references, "out": hypotheses}.items():
        Path(name).write_text("\n".join(texts) + "\n", encoding="utf-8")

    def pieces(texts: list[str]) -> list[str]:
        return [" ".join(own) for own in model.encode(texts, out_type=str)]

    adapter = "spm=python3 -m pmo_tune.adapters.tokenizers sentencepiece small.model"
    command = ["pmo", "score", "--json", "--sacrebleu", "--refs", "ref", "out"]
    command += ["--tokenize", "spm", "--external-tokenizer", adapter]
    found = json.loads(subprocess.check_output(command))["bleu"]["score"]
    bleu = BLEU(tokenize="none").corpus_score(pieces(hypotheses), [pieces(references)])
    assert 0.1 < found == pytest.approx(bleu.score / 100)
