import gc

import pytest
from support import messy

import leastwise as lw
from leastwise.terms.cells import BatchCells


@pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"target": "y"},
        {"target": "y", "flexible": True, "weights": "w"},
        {"formula": "I(y + w) ~ I(w^2) + offset(w / 2)", "where": "w > 0", "errors": "hc3"},
    ],
)
def test_a_batch_is_freed_without_the_garbage_collector(options):
    """The collector counts objects, not bytes, so batches in cycles would pile up by gigabytes."""
    rows = messy()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        result = lw.fit(rows, **options)
        for use in (result.model.predict, result.model.explain, result.model.score):
            use(rows)
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, BatchCells)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
