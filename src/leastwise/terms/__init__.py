"""From input columns to the columns of the design. Each kind of term is one file."""
