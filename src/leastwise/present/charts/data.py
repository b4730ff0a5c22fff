"""The data itself: the target's distribution, and how the terms move together."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats, weighted_quantile
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.links import IDENTITY
from leastwise.present.charts.chart import (
    BLUE,
    DIVERGING,
    Chart,
    Spec,
    axis,
    figure,
    hover_text,
    label,
    quoted,
    term_axis,
)
from leastwise.present.charts.rows import sample_note
from leastwise.wording import number

_MOST_BINS = 50


def target_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    values, weights = points.actual[points.drawn], (points.weight / points.trials)[points.drawn]
    weights = weights / weights.sum()
    edges = np.arange(len(outcome.classes) + 1) - 0.5 if outcome.classes else bin_edges(values)
    shares = np.histogram(values, edges, weights=weights)[0]
    x = axis(label(outcome.scale), showgrid=False)
    if outcome.classes:
        x |= {
            "tickvals": list(range(len(shares))),
            "ticktext": [label(str(each)) for each in outcome.classes],
        }
        reading = "The rarer one class is, the less accuracy alone says."
        named = 1 if len(shares) == 2 else int(shares.argmax())
        shows = f"{quoted(str(outcome.classes[named]))} makes up {shares[named]:.1%} of the rows."
    else:
        low, middle, high = (
            number(weighted_quantile(values, weights, share), 3) for share in (0.05, 0.5, 0.95)
        )
        reading = "A long tail on the right often fits better as a logarithm."
        reading *= outcome.settings.loss.link is IDENTITY
        shows = f"The median is {middle}, and nine rows in ten lie from {low} to {high}."
    bars = {
        "type": "bar",
        "x": as_list((edges[1:] + edges[:-1]) / 2),
        "y": as_list(shares),
        "marker": {"color": BLUE},
        "hovertemplate": "%{x}<br>%{y:.1%} of rows<extra></extra>",
    }
    y, gap = axis("share of rows", tickformat="~%"), 0.5 if outcome.classes else 0.08
    yield Chart(
        "target",
        "The target's distribution",
        f"Each bar is a share of the rows. {reading}".rstrip(),
        shows + sample_note(outcome, len(values)),
        figure([bars], x, y, bargap=gap),
    )


def bin_edges(values: Floats, most: int = _MOST_BINS) -> Floats:
    bins = int(np.clip(2 * len(values) ** 0.5, 5, most))
    low, span = values.min(), np.ptp(values)
    if span and (values != values.round()).any():
        return np.linspace(low, values.max(), bins + 1)
    # Bins of whole numbers must each hold equally many of them, or the bars would comb.
    width = span // bins + 1
    edges: Floats = low - 0.5 + width * np.arange(span // width + 2)
    return edges


def correlation_chart(outcome: Outcome) -> Iterator[Chart]:
    found = outcome.correlation()
    if found is None or len(found.names) < 2:
        return
    names, values = found.names, np.nan_to_num(found.values)
    hovers, pairs = [hover_text(name) for name in names], np.triu_indices(len(names), 1)
    row, column = (int(each[np.abs(values[pairs]).argmax()]) for each in pairs)
    shows = (
        f"The closest pair is {quoted(names[row])} and {quoted(names[column])}, "
        f"at {values[row, column]:.2f}."
    )
    terms = (len(outcome.term_names) - outcome.intercepts) // outcome.listed_outputs
    if not outcome.flexible and len(names) < terms:
        shows += f" The {len(names)} terms that weigh most are drawn."
    cells = {
        "type": "heatmap",
        "z": values.round(4).tolist(),
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": DIVERGING,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickvals": [-1, 0, 1], "xpad": 4},
        "hovertext": [[f"{one}<br>{other}" for other in hovers] for one in hovers],
        "hovertemplate": "%{hovertext}<br>%{z:.2f}<extra></extra>",
    }
    # Names along both sides would leave no room for the map, so the columns go by number.
    numbers = [str(at + 1) for at in range(len(names))]
    y: Spec = term_axis(names) | {"tickfont": {"size": 11}, "ticks": ""}
    y["ticktext"] = [f"{text}  {at}" for at, text in zip(numbers, y["ticktext"], strict=True)]
    step = 1 if len(names) <= 12 else 5
    x = {"tickvals": y["tickvals"][step - 1 :: step], "ticktext": numbers[step - 1 :: step]}
    yield Chart(
        "correlation",
        "Correlation between terms",
        "Deep colour marks terms that move together, whose weights are hard to tell apart.",
        shows,
        figure(
            [cells], x | {"showgrid": False, "ticks": ""}, y, height=max(300, 60 + 15 * len(names))
        ),
    )
