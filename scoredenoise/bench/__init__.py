"""The benchmark: making noisy clouds, scoring any tool's output, and running denoisers over a grid of cells."""
