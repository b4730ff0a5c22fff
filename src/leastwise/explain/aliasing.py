"""Which terms are exact combinations of others, so that their effects cannot be told apart."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Ints
from leastwise.linalg.block_gram import BlockGram
from leastwise.training.fitted import Fitted

# Of the combination's own spread. A smaller part is round-off.
_LEAST_PART = 1e-5


class Aliasing(NamedTuple):
    """Each of `copies` is a combination in which the term at the same place of `parts` counts.

    That a category's levels add up to 1 is no news, and is not among them.
    """

    copies: Ints
    parts: Ints
    is_dependent: Flags  # over the stack: whether the other terms determine it, in any way

    @staticmethod
    def of(final: Fitted) -> Aliasing:
        factorization, encoding = final.factorization, final.encoding
        none, is_dependent = np.arange(0), np.zeros(encoding.stack.width, dtype=bool)
        if factorization is None or encoding.is_underdetermined:
            return Aliasing(none, none, is_dependent)
        gram = final.fold.quadratic.gram
        copies: Ints = none
        parts: Ints = none
        if len(aliased := factorization.aliased):
            spread = np.sqrt(gram.diagonal)
            sizes = np.abs(factorization.combinations) * spread[factorization.kept]
            later, earlier = np.nonzero(sizes > _LEAST_PART * spread[aliased, None])
            copies, parts = aliased[later], factorization.kept[earlier]
        is_dependent[copies] = is_dependent[parts] = True
        is_news = ~np.isin(copies, encoding.redundant) if len(copies) else slice(None)
        copies, parts = copies[is_news], parts[is_news]
        if isinstance(gram, BlockGram):
            # The factorisation leaves out the large categories. A first slot stands for all.
            for slots, _ in gram.large_categories:
                absorbed = gram.constant_within(slots)
                is_dependent[absorbed] = True
                copies = np.append(copies, absorbed)
                parts = np.append(parts, np.full(len(absorbed), slots.start))
        return Aliasing(copies, parts, is_dependent)
