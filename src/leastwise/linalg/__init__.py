"""The design matrix, its cross-products and their factors. No block of levels is made dense."""
