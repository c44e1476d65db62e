"""What each family of histograms, and each view, adds.

Models are fitted on `open` and tested on the ICDAR training set, without adapting.
"""

import numpy as np
from common import data, heading, row

from samehand.descriptors.fused import FAMILIES
from samehand.ink.writing import find_writing
from samehand.metrics import Codes, retrieval
from samehand.model.corpus import encode
from samehand.model.projection import fit_projection, unit
from samehand.model.samples import sample_page
from samehand.neighbours import distance_blocks
from samehand.tasks.reading import Reader


def samples(name, count):
    reader = Reader({})

    def sample(scan):
        return sample_page(find_writing(scan), count, np.random.default_rng(scan.grey.shape))

    pages, found = zip(*reader.scan(sample, reader.locate(data(name))[0]), strict=True)
    return found, encode([page.writer for page in pages])[1][0]


def main():
    (training, writers), (tested, answers) = samples("open", 5), samples("icdar2013/train", 1)
    varied = np.concatenate([page.varied for page in training])
    whole = np.array([page.whole for page in tested])
    family = np.repeat([f.name for f in FAMILIES], [f.histograms * f.bins for f in FAMILIES])
    side = Codes(answers, np.arange(len(answers)))

    def vectors(kept):
        fitted = (fit_projection(varied[:, v] * kept, writers.repeat(5), None, 0) for v in (0, 1))
        return [unit(project(whole[:, view] * kept)) for view, project in enumerate(fitted)]

    def report(name, views):
        joined = np.hstack(views)
        found = retrieval(distance_blocks(joined, joined, "views"), side, side)
        row(name, found.map, detail=f"top-1 {found.top1:.1f}")

    heading("mAP on icdar2013/train")
    normalised, scanned = vectors(True)
    report("Everything", [normalised, scanned])
    report("The normalised view alone", [normalised, normalised])
    for name in dict.fromkeys(family):
        report(f"Without {name}", vectors(family != name))
    report("Only lbp", vectors(family == "lbp"))


if __name__ == "__main__":
    main()
