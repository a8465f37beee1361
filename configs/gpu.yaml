# The full-width TibetanGoTinyNet on one or more GPUs. Sized by reasoning: not yet tuned on one.
minutes: 60

search:
  simulations: 32
  candidates: 16
  moves_per_node: 16
  rescale_values: false

selfplay:
  boards: 2048
  moves: 32

replay:
  moves_per_board: 512
  warmup_per_board: 24

learner:
  batch_size: 2048
  updates: 96
  learning_rate: 0.002
  warmup_updates: 200
  decay_updates: 50000

hardware:
  precision: bfloat16

checkpoints:
  every_seconds: 300

match:
  games: 256
