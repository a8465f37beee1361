# The recipe on the board to which the paper transfers.
extends: base

rules:
  size: 11
