"""Grids of runs, and the matches between them."""
