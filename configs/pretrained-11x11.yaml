# The shipped 11×11 model. To train it on: tibgo train pretrained-11x11 --init-from pretrained
extends: pretrained
iterations: 300

rules:
  size: 11

network:
  width: 32

search:
  simulations: 4
  candidates: 4

replay:
  moves_per_board: 1024
  warmup_per_board: 192

learner:
  batch_size: 128
  updates: 32
  learning_rate: 0.008
  weight_decay: 0.0001
  warmup_updates: 300
  decay_updates: 9300
