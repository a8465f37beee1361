# The shipped 17×17 model. To train it on: tibgo train pretrained-17x17 --init-from pretrained
extends: pretrained-11x11
iterations: 160

rules:
  size: 17

replay:
  moves_per_board: 2048
  warmup_per_board: 256

learner:
  decay_updates: 4820
