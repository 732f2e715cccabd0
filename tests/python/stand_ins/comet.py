"""In place of the library: the score is the share of words found in the other text.

A text's vector is its list of words. Each text that is encoded alone is noted in the
file `encoded`.
"""

from types import SimpleNamespace


class Tensor(list):
    def float(self):
        return self

    def tolist(self):
        return self


class Tokens(dict):
    def to(self, _device):
        return self


def prediction(hypotheses, others):
    pairs = zip(hypotheses, others, strict=True)
    shares = [sum(word in b for word in a) / max(len(a), 1) for a, b in pairs]
    return SimpleNamespace(scores=Tensor(shares))


class Model:
    def eval(self, *_):
        return self

    requires_grad_ = to = eval


class SeparateModel(Model):
    hparams = ()
    encoder = SimpleNamespace(
        prepare_sample=lambda texts: Tokens(input_ids=texts, attention_mask=None)
    )

    def requires_references(self):
        return True

    def compute_sentence_embedding(self, texts, _mask):
        with open("encoded", "a", encoding="utf-8") as notes:
            notes.writelines(f"{text}\n" for text in texts)
        return Tensor(text.split() for text in texts)

    def get_sentence_embedding(self, texts, mask):
        return self.compute_sentence_embedding(texts, mask)

    def predict_step(self, batch):
        hypotheses = self.get_sentence_embedding(batch["mt_input_ids"], None)
        references = self.get_sentence_embedding(batch["ref_input_ids"], None)
        return prediction(hypotheses, references)


class JointModel(Model):
    hparams = ("input_segments",)

    def requires_references(self):
        return False

    def prepare_for_inference(self, samples):
        # As in the library, the first sample decides the keys.
        other = "ref" if "ref" in samples[0] else "src"
        return [[sample[key].split() for sample in samples] for key in ["mt", other]]

    def predict_step(self, batch):
        return prediction(*batch)


def download_model(name):
    if name == "gated":
        raise KeyError(f"Model '{name}' not supported by COMET.")
    return name


def load_from_checkpoint(path):
    return JointModel() if "kiwi" in path else SeparateModel()
