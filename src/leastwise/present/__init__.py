"""Ways to look at an outcome: the terminal, charts, the report and the workbench."""
