"""The flexible model: curves, levels and pairs, each as far as the data support it."""
