"""Write an n-best list from a Hugging Face seq2seq model as JSON Lines.

Reads one source sentence a line and writes its candidates in the order beam
search ranks them, best first, with the sentence's number (from 0) as "id".
A text can occur more than once, split into different subwords. With --samples
the candidates are drawn at random, and written as drawn, repeats included.

Features (natural logarithms; the end-of-sentence token counts as a subword, and
a language's tag does not):
    logprob       sum of the subwords' log-probabilities
    mean_logprob  their mean, by which beam search ranks unless the model's
                  settings change the length penalty or adjust the scores
    min_logprob   the lowest of them
    subwords      number of subwords
    words         number of words
    copied        share of the words that occur in the source, ignoring case

Example:
    pip install torch transformers sentencepiece
    python3 -m pmo_tune.adapters.write_nbest --model google-t5/t5-small --beam 12 \\
        --prefix "translate English to German: " < dev.en > dev.jsonl
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from ._models import add_device_options, choose_device, positive

DEFAULT_BEAM = 12
# Freitag et al. (2023) found this cut-off best for minimum Bayes risk decoding.
DEFAULT_EPSILON = 0.02
# So many candidates are scored together, since each has a table as wide as the vocabulary.
SCORED_TOGETHER = 8


def features(source: str, text: str, logprobs: list[float]) -> dict[str, float]:
    source_words = set(re.findall(r"\w+", source.casefold()))
    words = re.findall(r"\w+", text.casefold())
    copied = sum(word in source_words for word in words)
    return {
        "logprob": round(sum(logprobs), 6),
        "mean_logprob": round(sum(logprobs) / len(logprobs), 6),
        "min_logprob": round(min(logprobs), 6),
        "subwords": len(logprobs),
        "words": len(words),
        "copied": round(copied / max(len(words), 1), 6),
    }


def tag_of(tokenizer: Any, language: str) -> int:
    # M2M-100 spells its tags in a way of its own.
    if language in getattr(tokenizer, "lang_code_to_token", {}):
        return int(tokenizer.get_lang_id(language))
    if language not in tokenizer.all_special_tokens:
        sys.exit(
            f"write_nbest: the model has no language `{language}`; use its own codes, "
            "such as deu_Latn for NLLB, de for M2M-100 or de_DE for mBART"
        )
    return int(tokenizer.convert_tokens_to_ids(language))


def set_languages(model: Any, tokenizer: Any, args: argparse.Namespace) -> None:
    """Tell a multilingual model its languages, which it would otherwise guess."""
    if not hasattr(tokenizer, "src_lang"):
        if args.source_language or args.target_language:
            sys.exit("write_nbest: this model takes no languages; it may need --prefix")
        return
    config = model.generation_config
    # The first mBART starts with the target's tag, and later models put it second.
    starts_with_tag = config.decoder_start_token_id not in [
        None,
        tokenizer.eos_token_id,
    ]
    has_target = starts_with_tag or config.forced_bos_token_id is not None
    if not args.source_language or not (args.target_language or has_target):
        sys.exit(
            "write_nbest: this model has many languages; give --source-language and "
            "--target-language"
        )
    tag_of(tokenizer, args.source_language)
    tokenizer.src_lang = args.source_language
    if args.target_language and starts_with_tag:
        config.decoder_start_token_id = tag_of(tokenizer, args.target_language)
    elif args.target_language:
        config.forced_bos_token_id = tag_of(tokenizer, args.target_language)


def search_settings(args: argparse.Namespace) -> dict[str, Any]:
    if args.samples:
        return {
            "do_sample": True,
            "num_beams": 1,
            "num_return_sequences": args.samples,
            "temperature": 1.0 if args.temperature is None else args.temperature,
            "epsilon_cutoff": DEFAULT_EPSILON if args.epsilon is None else args.epsilon,
            # The library and the model have cut-offs of their own, which are turned off.
            "top_k": 0,
            "top_p": 1.0,
        }
    beam = args.beam or DEFAULT_BEAM
    return {
        "do_sample": False,
        "num_beams": beam,
        "num_return_sequences": beam,
        # Otherwise a beam that repeats itself keeps the search going to the limit.
        "early_stopping": beam > 1,
    }


def log_probabilities(model: Any, source: Any, sequences: Any) -> list[list[float]]:
    """Return that of each token after the first, for the candidates of one source.

    The model scores the finished candidates, since the search's own scores include
    penalties, and their layout differs between versions of the library.
    """
    encoded = model.get_encoder()(**source).last_hidden_state
    rows = []
    for part in sequences.split(SCORED_TOGETHER):
        logits = model(
            encoder_outputs=(encoded.expand(len(part), -1, -1),),
            attention_mask=source["attention_mask"].expand(len(part), -1),
            decoder_input_ids=part[:, :-1],
        ).logits
        table = logits.float().log_softmax(dim=-1)
        rows += table.gather(2, part[:, 1:, None])[:, :, 0].tolist()
    return rows


def translate(
    model: Any, tokenizer: Any, sources: list[str], settings: dict[str, Any]
) -> Iterator[tuple[int, str, list[float]]]:
    """Yield each candidate's source index, text and subword log-probabilities."""
    inputs = tokenizer(sources, return_tensors="pt", padding=True).to(model.device)
    # This is generous for a translation, yet stops a model that repeats itself.
    limit = 2 * inputs["input_ids"].shape[1] + 10
    output = model.generate(
        **inputs, **settings, max_new_tokens=limit, return_dict_in_generate=True
    )
    end = model.generation_config.eos_token_id
    ends = end if isinstance(end, list) else [end]
    # A forced token, such as a language's tag, is given and not predicted.
    first = int(model.generation_config.forced_bos_token_id is not None)
    by_source = output.sequences.split(settings["num_return_sequences"])
    for index, sequences in enumerate(by_source):
        source = {key: rows[index : index + 1] for key, rows in inputs.items()}
        scored = log_probabilities(model, source, sequences)
        # Column 0 is the decoder's start token.
        for ids, logprobs in zip(sequences[:, 1:].tolist(), scored, strict=True):
            # What follows the first end token is padding.
            length = next((i + 1 for i, t in enumerate(ids) if t in ends), len(ids))
            text = tokenizer.decode(ids[first:length], skip_special_tokens=True)
            yield index, text.strip(), logprobs[first:length]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--model", required=True, metavar="NAME", help="Hugging Face name or folder"
    )
    parser.add_argument("--prefix", default="", help="text put before each sentence")
    for side in ["source", "target"]:
        parser.add_argument(
            f"--{side}-language",
            metavar="CODE",
            help="for NLLB, M2M-100 or mBART, as the model spells it",
        )
    search = parser.add_mutually_exclusive_group()
    search.add_argument(
        "--beam",
        type=positive,
        metavar="N",
        help=f"beam size and candidates per sentence (default: {DEFAULT_BEAM})",
    )
    search.add_argument(
        "--samples", type=positive, metavar="N", help="draw N candidates per sentence"
    )
    parser.add_argument(
        "--temperature", type=float, metavar="T", help="of the samples (default: 1)"
    )
    parser.add_argument(
        "--epsilon",
        type=float,
        metavar="P",
        help=f"sample no subword less likely than this (default: {DEFAULT_EPSILON})",
    )
    parser.add_argument("--seed", type=int, help="of the samples (default: 1)")
    parser.add_argument(
        "--batch",
        type=positive,
        metavar="N",
        help="sentences decoded together (default: 4, or 1 with --samples)",
    )
    add_device_options(parser)
    args = parser.parse_args()
    for name in ["temperature", "epsilon", "seed"]:
        if getattr(args, name) is not None and not args.samples:
            parser.error(f"--{name} needs --samples")
    if args.temperature is not None and not args.temperature > 0:
        parser.error("--temperature must be above 0")
    if args.epsilon is not None and not 0 <= args.epsilon < 1:
        parser.error("--epsilon must be at least 0, and below 1")
    return args


def read_sources() -> list[str]:
    """Read bytes, so that the locale does not choose the encoding.

    Empty lines are kept, so that ids match the lines of the references.
    """
    try:
        return [line.decode("utf-8-sig").strip() for line in sys.stdin.buffer]
    except UnicodeDecodeError as error:
        sys.exit(f"write_nbest: the input is not UTF-8: {error}")


def main() -> None:
    args = parse_arguments()
    sources = read_sources()

    # They are imported late so that --help is quick and works without the library.
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, set_seed

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model)
    set_languages(model, tokenizer, args)
    if args.half:
        model.half()
    model.requires_grad_(False).to(choose_device(args.device))
    set_seed(1 if args.seed is None else args.seed)
    settings = search_settings(args)
    together = args.batch or (1 if args.samples else 4)
    for start in range(0, len(sources), together):
        batch = sources[start : start + together]
        prompts = [args.prefix + source for source in batch]
        for index, text, logprobs in translate(model, tokenizer, prompts, settings):
            candidate = {
                "id": start + index,
                "text": text,
                "features": features(batch[index], text, logprobs),
            }
            line = json.dumps(candidate, ensure_ascii=False) + "\n"
            sys.stdout.buffer.write(line.encode("utf-8"))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
