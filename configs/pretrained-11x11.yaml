# The shipped 11×11 model. To train it on: tibgo train pretrained-11x11 --init-from pretrained
extends: pretrained
iterations: 300

rules:
  size: 11

replay:
  moves_per_board: 1024
  warmup_per_board: 192

learner:
  warmup_updates: 300
  decay_updates: 9300
