"""Estimates a phrase table and a trigram language model from generated sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import exp, log, log10
from random import Random

from grammar import Phrase

Words = tuple[str, ...]
Links = list[tuple[int, int]]

MAX_SOURCE_WORDS = 3
MAX_TARGET_WORDS = 4
OPTIONS_PER_PHRASE = 8
LOST_LINK_RATE = 0.25
WRONG_LINK_RATE = 0.06
LM_ORDER = 3
DISCOUNT = 0.75
NULL = "<null>"


def noisy_alignment(sentence: Phrase, rng: Random) -> Links:
    """Spoil the true alignment as an automatic aligner would.

    Lost links give options that drop or add words; wrong links give mistranslations.
    """
    length = len(sentence.target())
    return [
        (i, rng.randrange(length) if rng.random() < WRONG_LINK_RATE else j)
        for i, j in sentence.alignment()
        if rng.random() >= LOST_LINK_RATE
    ]


def phrase_pairs(
    source: Words, target: Words, links: Links
) -> Iterator[tuple[Words, Words]]:
    """Yield every pair of spans that holds a link and that no link leaves."""
    for start in range(len(source)):
        for end in range(start + 1, min(start + MAX_SOURCE_WORDS, len(source)) + 1):
            inside = [j for i, j in links if start <= i < end]
            outside = {j for i, j in links if not start <= i < end}
            if not inside:
                continue
            for left in range(min(inside) + 1):
                limit = min(left + MAX_TARGET_WORDS, len(target))
                for right in range(max(inside) + 1, limit + 1):
                    if outside.isdisjoint(range(left, right)):
                        yield source[start:end], target[left:right]


class Lexicon:
    """Holds word translation probabilities in one direction."""

    def __init__(self) -> None:
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, given: Words, words: Words, links: Links) -> None:
        for position, word in enumerate(words):
            for origin in [given[i] for i, j in links if j == position] or [NULL]:
                self.counts[origin][word] += 1

    def weight(self, given: Words, words: Words) -> float:
        """Explain each of `words` by its likeliest origin among `given` and the null word."""
        rows = [self.counts[origin] for origin in (*given, NULL)]
        weight = 1.0
        for word in words:
            weight *= max(row[word] / max(row.total(), 1) for row in rows)
        return max(weight, 1e-7)


def coarse(probability: float) -> str:
    """Round the logarithm to a half: short feature values keep the pool small."""
    return f"{exp(round(2 * log(probability)) / 2):.8g}"


def phrase_table(
    sentences: list[Phrase], inputs: list[Phrase], rng: Random
) -> list[str]:
    """Return the lines of a Moses phrase table, filtered to the phrases in `inputs`."""
    options: defaultdict[Words, Counter[Words]] = defaultdict(Counter)
    target_counts: Counter[Words] = Counter()
    direct = Lexicon()
    inverse = Lexicon()
    for sentence in sentences:
        source = tuple(sentence.source())
        target = tuple(sentence.target())
        links = noisy_alignment(sentence, rng)
        direct.add(source, target, links)
        inverse.add(target, source, [(j, i) for i, j in links])
        for english, japanese in phrase_pairs(source, target, links):
            options[english][japanese] += 1
            target_counts[japanese] += 1

    needed = {
        gram
        for sentence in inputs
        for gram in ngrams(sentence.source(), MAX_SOURCE_WORDS)
    }
    lines = []
    for english in sorted(needed):
        for japanese, count in options[english].most_common(OPTIONS_PER_PHRASE):
            scores = (
                count / target_counts[japanese],
                inverse.weight(japanese, english),
                count / options[english].total(),
                direct.weight(english, japanese),
            )
            columns = (english, japanese, map(coarse, scores))
            lines.append(" ||| ".join(" ".join(column) for column in columns))
    return lines


def ngrams(words: list[str], longest: int) -> Iterator[Words]:
    for size in range(1, longest + 1):
        for start in range(len(words) - size + 1):
            yield tuple(words[start : start + size])


def language_model(sentences: list[Phrase]) -> list[str]:
    """Return the lines of an ARPA model with interpolated absolute discounting."""
    followers: defaultdict[Words, Counter[str]] = defaultdict(Counter)
    followers[()]["<unk>"] = 1
    for sentence in sentences:
        for gram in ngrams(["<s>", *sentence.target(), "</s>"], LM_ORDER):
            if gram != ("<s>",):
                followers[gram[:-1]][gram[-1]] += 1

    # The start marker is never predicted; ARPA files give it -99 by convention.
    probability: dict[Words, float] = {("<s>",): 1e-99}
    backoff: dict[Words, float] = {}
    for context in sorted(followers, key=len):
        counts = followers[context]
        total = counts.total()
        backoff[context] = DISCOUNT * len(counts) / total
        for word, count in counts.items():
            lower = probability[*context[1:], word] if context else 1 / len(counts)
            discounted = (count - DISCOUNT) / total
            probability[*context, word] = discounted + backoff[context] * lower

    header = ["\\data\\"]
    body = []
    for order in range(1, LM_ORDER + 1):
        grams = sorted(gram for gram in probability if len(gram) == order)
        header.append(f"ngram {order}={len(grams)}")
        body += ["", f"\\{order}-grams:"]
        for gram in grams:
            line = f"{log10(probability[gram]):.1f}\t{' '.join(gram)}"
            body.append(
                f"{line}\t{log10(backoff[gram]):.1f}" if gram in backoff else line
            )
    return [*header, *body, "", "\\end\\"]
