"""Write an n-best list from a Hugging Face seq2seq model as JSON Lines.

Reads one source sentence a line and writes its candidates in the order beam
search ranks them, best first, with the sentence's number (from 0) as "id".
A text can occur more than once, split into different subwords.

Features (natural logarithms; the end-of-sentence token counts as a subword):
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


def positive(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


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


def translate(
    model: Any, tokenizer: Any, sources: list[str], beam: int
) -> Iterator[tuple[int, str, list[float]]]:
    """Yield each candidate's source index, text and subword log-probabilities."""
    inputs = tokenizer(sources, return_tensors="pt", padding=True)
    output = model.generate(
        **inputs,
        do_sample=False,
        num_beams=beam,
        num_return_sequences=beam,
        # Otherwise a beam that repeats itself keeps the search going to the limit.
        early_stopping=beam > 1,
        # Generous for a translation, yet stops a model that repeats itself.
        max_new_tokens=2 * inputs["input_ids"].shape[1] + 10,
        return_dict_in_generate=True,
        # Raw logits, because "scores" include penalties and forced tokens.
        output_logits=True,
    )
    # Column 0 is the decoder's start token, which is given, not predicted.
    tokens = output.sequences[:, 1:]
    columns = []
    for step in range(tokens.shape[1]):
        # Beams change places at every step; beam_indices says where each was.
        rows = output.beam_indices[:, step] if beam > 1 else range(len(tokens))
        table = output.logits[step].float().log_softmax(dim=-1)
        columns.append(table[rows, tokens[:, step]].tolist())

    end = model.generation_config.eos_token_id
    ends = end if isinstance(end, list) else [end]
    for row, ids in enumerate(tokens.tolist()):
        # What follows the first end token is padding.
        length = next((i + 1 for i, t in enumerate(ids) if t in ends), len(ids))
        text = tokenizer.decode(ids[:length], skip_special_tokens=True).strip()
        yield row // beam, text, [column[row] for column in columns[:length]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--model", required=True, metavar="NAME", help="Hugging Face name or folder"
    )
    parser.add_argument("--prefix", default="", help="text put before each sentence")
    parser.add_argument(
        "--beam",
        type=positive,
        default=12,
        metavar="N",
        help="beam size and candidates per sentence (default: %(default)s)",
    )
    parser.add_argument(
        "--batch",
        type=positive,
        default=4,
        metavar="N",
        help="sentences decoded together (default: %(default)s)",
    )
    args = parser.parse_args()

    # Bytes in and out, so that the locale does not choose the encoding.
    # Empty lines are kept, so that ids match the lines of the references.
    try:
        sources = [line.decode("utf-8").strip() for line in sys.stdin.buffer]
    except UnicodeDecodeError as error:
        sys.exit(f"write_nbest: the input is not UTF-8: {error}")

    # Imported late so that --help is quick and works without the library.
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model)
    for start in range(0, len(sources), args.batch):
        batch = sources[start : start + args.batch]
        prompts = [args.prefix + source for source in batch]
        for index, text, logprobs in translate(model, tokenizer, prompts, args.beam):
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
