# The shipped 17×17 model, at sizes for a GPU. To train it on: tibgo train pretrained-17x17 --init-from pretrained
extends: pretrained
iterations: 160

rules:
  size: 17

search:
  simulations: 8
  candidates: 4

selfplay:
  boards: 1024
  moves: 32
  komi_spread: 5

replay:
  moves_per_board: 1280
  warmup_per_board: 128
  value_lambda: 0.95

learner:
  batch_size: 1024
  updates: 40
  learning_rate: 0.006
  decay_updates: 4820
  value_weight: 2
