# The shipped 17×17 model. To train it on: tibgo train pretrained-17x17 --init-from pretrained
extends: pretrained
iterations: 200

rules:
  size: 17

network:
  width: 32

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
  learning_rate: 0.002
  warmup_updates: 200
  decay_updates: 4600
