# The shipped 9×9 model. To train it on: tibgo train pretrained --init-from pretrained
extends: cpu
minutes: null
iterations: 128

network:
  heads: pooled
  width: 48

search:
  simulations: 16
  candidates: 8

selfplay:
  boards: 128
  moves: 32
  doubling_iterations: 0
  komi_spread: 6
  restart_share: 0.2

replay:
  moves_per_board: 2048
  warmup_per_board: 128
  window_share: 0.75
  value_lambda: 0.94

learner:
  batch_size: 256
  updates: 64
  learning_rate: 0.002
  weight_decay: 0.02
  warmup_updates: 500  # while a new run's few games could undo what the weights know
  decay_updates: 7700
  final_rate_share: 0.05
  averaged_updates: 256

checkpoints:
  every_seconds: 300

match:
  every: 0
  games: 64
