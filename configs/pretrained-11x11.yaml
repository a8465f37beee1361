# The shipped 11×11 model. To train it on: tibgo train pretrained-11x11 --init-from pretrained
extends: pretrained
minutes: null
iterations: 60

rules:
  size: 11

# Fewer boards than on 9×9, so that a longer game still ends within two or three iterations.
selfplay: {boards: 64, moves: 64}

replay:
  warmup_per_board: 256

learner:
  warmup_updates: 100
  decay_updates: 1800
