# The shipped 11×11 model, at sizes for a GPU. To train it on: tibgo train pretrained-11x11 --init-from pretrained
extends: pretrained
iterations: 300

rules:
  size: 11

search:
  simulations: 8
  candidates: 4

selfplay:
  boards: 2048
  moves: 16
  komi_spread: 4

learner:
  updates: 24
  learning_rate: 0.004
  warmup_updates: 100
  decay_updates: 9300
