# The shipped 17×17 model. To train it on: tibgo train pretrained-17x17 --init-from pretrained
extends: pretrained
iterations: 100

rules:
  size: 17

search:
  simulations: 8
  candidates: 4

selfplay:
  boards: 64
  komi_spread: 5
  restart_share: 0.25

replay:
  moves_per_board: 4096
  warmup_per_board: 256
  window_share: 0.5
  value_lambda: 0.975  # at 0.9, what the komi is worth does not reach the opening of so long a game

learner:
  batch_size: 128
  updates: 24
  learning_rate: 0.0015
  warmup_updates: 100
  decay_updates: 2200
