"""The scores after each epoch of gradient descent."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import counted
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import DescentRun, as_list
from leastwise.losses.scores import MSE
from leastwise.present.charts.chart import BLUE, ORANGE, Chart, axis, figure, spaced, trace
from leastwise.wording import number

_POINTS = 200
_SIDES = {"train": (BLUE, "solid"), "holdout": (ORANGE, "dash")}


def epoch_charts(outcome: Outcome) -> Iterator[Chart]:
    if outcome.descent is None:
        return
    # The root of the mean square says all that the mean square does.
    scores = [score for score in outcome.settings.loss.traced if score != MSE]
    for score in sorted(scores, key=lambda score: not score.is_share):
        yield _epoch_chart(outcome.descent, score.name, score.label)


def _epoch_chart(run: DescentRun, score: str, name: str) -> Chart:
    history = run.history()
    count = len(history["epoch"])
    # Most of the change comes early, so early epochs are kept more densely.
    kept = np.union1d(spaced(count, _POINTS), np.geomspace(1, count, _POINTS).astype(np.intp) - 1)
    x, train = axis("epoch"), history[f"train_{score}"]
    # Such a curve would be pressed into an L on an even axis, however that was cut.
    is_sudden = count > 100 and abs(train[count // 25] - train[-1]) < abs(train[0] - train[-1]) / 10
    if is_sudden:
        x, kept = axis("epoch", type="log", dtick=1), kept[1:]
    traces, ends, levels = [], [], []
    for side, (colour, dash) in _SIDES.items():
        values, best = history[f"{side}_{score}"], run.optimum.get(f"{side}_{score}", np.nan)
        if not np.isfinite(values[-1]):
            continue
        hover = f"epoch %{{x:,}}<br>{side} {name} %{{y:.5~g}}"
        line = {"color": colour, "dash": dash}
        traces.append(trace("lines", kept.tolist(), as_list(values[kept]), hover, line=line))
        traces[-1]["name"] = side
        ends.append(f"{side} {number(values[-1])}")
        levels += [float(values[count // 5]), float(values[-1])]
        if np.isfinite(best):
            thin = {"color": colour, "dash": "dot", "width": 1}
            traces.append(trace("lines", [int(kept[0]), count - 1], [best] * 2, line=thin))
            traces[-1]["name"] = f"{side} optimum"
            ends[-1] += f" (optimum {number(best)})"
            levels.append(best)
    shows, y = f"After {counted(count - 1, 'epoch')}: {', '.join(ends)}.", axis(name)
    low, high, start = min(levels, default=0), max(levels, default=0), float(train[0])
    if not is_sudden and 0 < 3 * (span := high - low) < max(low - start, start - high):
        # The first fall would leave no room to see how the rest ends.
        is_below = start < low
        y["range"] = [low - span * (1 if is_below else 0.1), high + span * (0.1 if is_below else 1)]
        side = "below" if is_below else "above"
        shows += f" The curve starts {side} the chart, at {number(start, 3)}."
    return Chart(
        f"{score}_by_epoch",
        f"{name[0].upper()}{name[1:]} by epoch",
        f"{'Higher' if score == 'r2' else 'Lower'} is better. A training curve that flattens "
        "short of its dotted optimum has slowed down, not converged.",
        shows,
        figure(traces, x, y, showlegend=True),
    )
