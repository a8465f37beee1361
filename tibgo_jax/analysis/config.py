"""The defaults of a review and of a report. No JAX."""

MISTAKES = 5  # that a review lists
REPORT_RUNGS, REPORT_GAMES = 6, 32  # saved models of a run that are rated; games in each pairing
