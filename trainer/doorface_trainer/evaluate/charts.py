"""The evaluation's charts, as SVG. No name or path is drawn in them."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from doorface_trainer.evaluate.summary import Summary

# Okabe and Ito's, which the colour-blind can tell apart.
BLUE, GREEN, ORANGE, GREY = "#0072b2", "#009e73", "#d55e00", "#8a8a8a"
SCORE_SERIES = {
    "own": ("Residents, as themselves", BLUE),
    "other_residents": ("Residents, as the nearest other", GREY),
    "strangers": ("Strangers, as the nearest resident", ORANGE),
}
DELAY_COLOURS = {"recognized": BLUE, "authenticated": GREEN, "unknown": ORANGE}
SCORE_BIN = 0.025


def score_chart(summary: Summary, match_score: float) -> bytes | None:
    series = {key: scores for key, scores in summary.scores.items() if scores}
    if not series:
        return None
    axes = _axes("Score of the visit", "Share of the visits")
    lowest = min(0, *map(min, series.values()))
    bins = np.arange(np.floor(lowest / SCORE_BIN), 1 / SCORE_BIN + 2) * SCORE_BIN
    for key, scores in series.items():
        label, colour = SCORE_SERIES[key]
        weights = np.full(len(scores), 1 / len(scores))
        axes.hist(scores, bins.tolist(), weights=weights, color=colour, alpha=0.65, label=f"{label} ({len(scores)})")
    axes.axvline(match_score, color="black", linestyle="--", linewidth=1, label=f"Match score ({match_score:.2f})")
    return _svg(axes)


def trade_off_chart(summary: Summary) -> bytes | None:
    curve = summary.trade_off()
    if curve is None:
        return None
    _, accepted, missed = curve
    axes = _axes("Readable strangers accepted", "Residents' visits missed")
    axes.plot(accepted, missed, color=BLUE, clip_on=False, label="A plain threshold on the score, swept")
    rates = {measure.key: measure.rate for measure in summary.measures}
    strangers, named = rates["strangers_named"], rates["residents_named"]
    across, up = strangers.count / strangers.total, 1 - named.count / named.total
    axes.errorbar(
        across,
        up,
        xerr=np.abs(np.array([strangers.bounds]).T - across),
        yerr=np.abs(1 - np.array([named.bounds[::-1]]).T - up),
        fmt="o",
        color=ORANGE,
        capsize=3,
        clip_on=False,
        zorder=3,
        label="The door's own verdicts, with 95% bounds",
    )
    # Logarithmic, since the interest lies in small rates, but with a place for zero.
    step = 10 ** np.floor(np.log10(1 / strangers.total))
    axes.set_xscale("symlog", linthresh=step, linscale=0.5)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.set(xlim=(-step / 5, 1), ylim=(-0.03, 1))
    return _svg(axes)


def delay_chart(summary: Summary) -> bytes | None:
    if not summary.delays:
        return None
    axes = _axes("Seconds since the face was first seen", "Share of those verdicts")
    end_s = 1.05 * max(1, *(max(delay.seconds) for delay in summary.delays))
    for delay in summary.delays:
        count = len(delay.seconds)
        times, shares = [0, *sorted(delay.seconds), end_s], [*np.linspace(0, 1, count + 1), 1]
        axes.step(times, shares, where="post", color=DELAY_COLOURS[delay.key], label=f"{delay.label} ({count})")
    axes.set_xlim(0, end_s)
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.6, 4.4), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    return axes


def _svg(axes: Axes) -> bytes:
    axes.figure.legend(loc="outside lower center", frameon=False)
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "doorface"}):
        axes.figure.figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
