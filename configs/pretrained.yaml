# The shipped model's network. To train it on: tibgo train pretrained --init-from pretrained
extends: cpu
minutes: 60

network:
  width: 32

replay:
  moves_per_board: 2048
  warmup_per_board: 128

learner:
  learning_rate: 0.003
  warmup_updates: 500  # while a new run's few games could undo what the weights know
  decay_updates: 16000
  final_rate_share: 0.1

checkpoints:
  every_seconds: 120

match:
  every: 0
