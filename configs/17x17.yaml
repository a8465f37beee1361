# The traditional board with its twelve starting stones, on an accelerator.
extends: gpu

rules:
  size: 17

selfplay:
  boards: 1024

replay:
  moves_per_board: 1024

learner:
  batch_size: 1024
