# The shipped 11×11 model. To train it on: tibgo train pretrained-11x11 --init-from pretrained
extends: pretrained
iterations: 100

rules:
  size: 11

search:
  simulations: 8
  candidates: 4

selfplay:
  boards: 64

replay:
  moves_per_board: 4096
  warmup_per_board: 192
  value_lambda: 0.96

learner:
  batch_size: 128
  updates: 48
  learning_rate: 0.0015
  warmup_updates: 300
  decay_updates: 4500
