"""In place of the library: a text's vector counts its vowels.

Each text that is encoded is noted in the file `encoded`.
"""


class Vector(list):
    def __matmul__(self, other):
        return sum(a * b for a, b in zip(self, other, strict=True))

    def __truediv__(self, divisor):
        return Vector(value / divisor for value in self)


class Matrix(list):
    def astype(self, _kind):
        return self


class SentenceTransformer:
    def __init__(self, name, **_):
        print("loading", name)

    def encode(self, texts, **_):
        with open("encoded", "a", encoding="utf-8") as notes:
            notes.writelines(f"{text}\n" for text in texts)
        return Matrix(Vector(map(text.count, "aeiou")) for text in texts)
