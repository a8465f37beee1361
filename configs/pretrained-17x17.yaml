# The shipped 17×17 model. To train it on: tibgo train pretrained-17x17 --init-from pretrained
extends: pretrained-11x11
iterations: 32

rules:
  size: 17

selfplay: {boards: 32, moves: 128}

learner:
  batch_size: 64
  updates: 48
  decay_updates: 1450
