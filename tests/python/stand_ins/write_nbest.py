"""In place of the translation model: each of the first words is left out in turn."""

import json
import sys

for number, line in enumerate(sys.stdin):
    for gone in range(4):
        words = [word for at, word in enumerate(line.split(), 1) if at != gone]
        features = {"gone": gone, "mean_logprob": -gone}
        print(json.dumps({"id": number, "text": " ".join(words), "features": features}))
