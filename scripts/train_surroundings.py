"""Fit the network that tells a page's main writing from what surrounds it.

    python scripts/train_surroundings.py FOLDER

A page's ALTO or PAGE lines mark its main writing, and a page without any is taken to hold nothing
else. Then raise `EXTRACTION` in model/model.py, and train the default model again.
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from sklearn.neural_network import MLPClassifier

from samehand.ink import surroundings, writing
from samehand.pages.decode import read_page
from samehand.pages.sources import find_pages

RUNS_PER_PAGE = 600


def examples(page, rng):
    """The cues of some of a page's runs, as the pipeline sees them, and which are main writing."""
    scan = read_page(page)
    found = []

    def record(coverage, runs, marks, kept, printed, pitch, doubt):
        cues, cells = surroundings.describe_cells(coverage, runs, marks, kept, printed, pitch)
        chosen = rng.choice(np.flatnonzero(kept[marks.of_run]), RUNS_PER_PAGE)
        inside = writing.all_ink(scan, len(scan.grey) // len(coverage))[1]
        main = np.ones(len(runs), bool) if inside is None else inside[runs[:, 0], runs[:, 1]] > 0
        # A page that is mostly unmarked was transcribed only in part.
        if main[chosen].mean() > 0.35:
            found.append((cues[cells[chosen]], main[chosen]))
        return np.zeros(len(runs), bool)

    with patch.object(writing, "out_of_place", record):
        writing.find_writing(replace(scan, text=()))
    return found[-1:]


def main(folder):
    rng = np.random.default_rng(0)
    found = [example for page in find_pages([folder]).pages for example in examples(page, rng)]
    cues, main_writing = map(np.concatenate, zip(*found, strict=True))
    spread = cues.std(axis=0)
    network = MLPClassifier((32,), alpha=0.02, batch_size=512, tol=1e-3, random_state=0)
    network.fit(cues / spread, main_writing)
    np.savez(
        surroundings.WEIGHTS,
        hidden=(network.coefs_[0] / spread[:, None]).astype(np.float32),
        hidden_bias=network.intercepts_[0].astype(np.float32),
        output=network.coefs_[1].astype(np.float32),
        output_bias=network.intercepts_[1].astype(np.float32),
    )


if __name__ == "__main__":
    main(sys.argv[1])
