"""Draws docs/img/edge-weights.png, our version of the paper's Fig. 2, from the weights in use."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from samehand.descriptors.olbp import top_edge_weights

ANGLES = np.arange(8) * np.pi / 4
SHADES = {1: "0", 1 / 2: "0.3", 1 / 4: "0.5", 1 / 8: "0.68"}
ACROSS = 15  # patterns in a row
SPACING = 3.4  # radii between patterns


def draw_pattern(axes, pattern, x, y, shade):
    equal = [pattern >> bit & 1 for bit in range(8)]
    faces = [shade if bit else "white" for bit in equal]
    axes.scatter(
        x + np.sin(ANGLES), y + np.cos(ANGLES), 26, faces, edgecolors=shade, linewidths=0.8
    )
    axes.scatter(x, y, 26, shade, marker="s", linewidths=0)


def draw_edge_weights():
    figure = Figure((8.6, 3.2), layout="constrained")
    axes = figure.subplots()
    weights, y = top_edge_weights(), 0
    for (weight, shade), label in zip(SHADES.items(), "1½¼⅛", strict=True):
        axes.text(-SPACING, y, label, ha="center", va="center", fontsize="x-large")
        for number, pattern in enumerate(np.flatnonzero(weights == weight)):
            line, column = divmod(number, ACROSS)
            draw_pattern(axes, pattern, column * SPACING, y + line * SPACING, shade)
        y += (line + 1) * SPACING + 0.6
    axes.set(aspect="equal", xlim=(-1.5 * SPACING, ACROSS * SPACING - 1.5), ylim=(y - 2, -2))
    axes.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs/img/edge-weights.png", dpi=100)
