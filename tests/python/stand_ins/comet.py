"""In place of the library: the score is the share of words found in the other text."""

from types import SimpleNamespace


def download_model(name):
    return name


def load_from_checkpoint(path):
    needs_references = "kiwi" not in path

    def predict(samples, **_):
        # As in the library, the first sample decides the keys.
        other = "ref" if needs_references or "ref" in samples[0] else "src"
        pairs = [(sample["mt"].split(), sample[other].split()) for sample in samples]
        shares = [sum(word in b for word in a) / max(len(a), 1) for a, b in pairs]
        return SimpleNamespace(scores=shares)

    return SimpleNamespace(
        predict=predict, requires_references=lambda: needs_references
    )
