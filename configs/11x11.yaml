# The board to which the paper transfers, on an accelerator.
extends: gpu

rules:
  size: 11

replay:
  moves_per_board: 768
