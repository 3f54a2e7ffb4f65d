"""Draws the figures as one chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure as Picture
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench.peer.figures import Figure

_AHEAD, _BEHIND, _TARGET = "#2f6fb3", "#d1632b", "#222222"
_TICKS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "level", 2: "2x", 4: "4x", 8: "8x", 16: "16x"}


def draw(figures: Sequence[Figure], file: Path) -> None:
    picture = Picture(figsize=(9, 1 + 0.22 * len(figures)), layout="constrained")
    axes = picture.subplots()
    for row, each in enumerate(figures):
        colour, is_headline = _AHEAD if each.lead >= 1 else _BEHIND, each.target is not None
        axes.barh(row, each.lead - 1, left=1, color=colour, alpha=1 if is_headline else 0.45)
        axes.text(max(each.lead, each.target or 1) * 1.06, row, f"{each.lead:.2f}", va="center", size=8)
        if each.target:
            axes.vlines(each.target, row - 0.45, row + 0.45, _TARGET, linewidth=2)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(list(_TICKS), list(_TICKS.values()))
    axes.set_yticks(range(len(figures)), [each.what for each in figures], size=8)
    axes.set(ylim=(len(figures) - 0.4, -0.6), title="How many times better DFE is than OpenSearch")
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=_AHEAD), Patch(color=_BEHIND), Line2D([], [], color=_TARGET, marker="|", ls="", mew=2, ms=10)]
    axes.legend(keys, ["DFE ahead", "OpenSearch ahead", "target"], loc="upper left", frameon=False)
    picture.savefig(file, dpi=110)
