"""The forms in which a Gram matrix can be held."""

from enum import Enum

from leastwise.linalg.block_gram import BlockGram
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.products import Products
from leastwise.linalg.scaling import Scaling


class Form(Enum):
    DENSE = "cross-products written out"
    BLOCKS = "cross-products in blocks"
    ROWS = "the rows themselves"


def gram_in(
    form: Form, products: Products, weight: float, scaling: Scaling, damping: float = 0.0
) -> Gram:
    if form is Form.BLOCKS:
        return BlockGram.of(products, weight, scaling)
    return DenseGram.of(products, weight, scaling, damping)
