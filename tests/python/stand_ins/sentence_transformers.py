"""In place of the library: a text's vector counts its vowels."""

import math


class Vector(list):
    def __matmul__(self, other):
        return sum(a * b for a, b in zip(self, other, strict=True))


class SentenceTransformer:
    def __init__(self, name):
        print("loading", name)

    def encode(self, texts, **_):
        counts = [[text.count(vowel) for vowel in "aeiou"] for text in texts]
        return [Vector(n / (math.hypot(*own) or 1) for n in own) for own in counts]
