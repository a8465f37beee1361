# The shipped 9×9 model, at sizes for a GPU. To train it on: tibgo train pretrained --init-from pretrained
extends: cpu
minutes: null
iterations: 170

network:
  planes: komi
  width: 64

search:
  simulations: 16
  candidates: 8

selfplay:
  boards: 4096
  moves: 8
  doubling_iterations: 0
  komi_spread: 3.5
  restart_share: 0.3

replay:
  moves_per_board: 640
  warmup_per_board: 32

learner:
  batch_size: 2048
  updates: 32
  learning_rate: 0.005
  weight_decay: 0.02
  warmup_updates: 200  # while a new run's few games could undo what the weights know
  decay_updates: 10400
  final_rate_share: 0.05
  averaged_updates: 128
  value_weight: 3

checkpoints:
  every_seconds: 300

match:
  every: 0
  games: 64
