# As `gpu`, with boards enough for the eight cores of a TPU host. Not yet tuned on one.
extends: gpu

selfplay:
  boards: 4096

learner:
  batch_size: 4096
