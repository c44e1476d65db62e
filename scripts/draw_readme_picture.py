"""Draw the README's picture from synthetic pages: `python scripts/draw_readme_picture.py`."""

from pathlib import Path

from matplotlib.figure import Figure

import samehand
from samehand.evidence.verbal import ratio_text
from samehand.report.drawing import map_picture
from samehand.synthetic.pages import draw_page
from samehand.tasks.explaining.explain import explain


def main():
    reference = [draw_page(hand) for hand in range(20, 50)]
    others = [draw_page(7, 2, lines=4), draw_page(2, 3, lines=4)]
    pairs = samehand.compare(draw_page(7, 1, lines=4), others, reference=reference)
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for axes, pair in zip(figure.subplots(2), pairs, strict=True):
        axes.imshow(map_picture(explain(pair.basis, pairs.run), width=900))
        ratio = ratio_text(pair.log10_lr, pair.bound)
        axes.set_title(f"Likelihood ratio {ratio}: {pair.verdict}", loc="left", family="serif")
        axes.set_axis_off()
    figure.savefig(Path(__file__).parent.parent / "docs/img/readme.png", dpi=110)


if __name__ == "__main__":
    main()
