# The full-width TibetanGoTinyNet on one or more GPUs. It has the methods that pay on a CPU, and is sized by
# reasoning: not yet tuned on a GPU.
minutes: 60

network:
  planes: knowledge

search:
  simulations: 16
  candidates: 8
  moves_per_node: 16
  value_scale: 2
  rescale_values: false
  score_share: 0.25

selfplay:
  boards: 2048
  moves: 32
  settled_doubt: 0.15

replay:
  moves_per_board: 512
  warmup_per_board: 24
  window_share: 0.25
  value_lambda: 0.9

learner:
  optimizer: muon
  batch_size: 2048
  updates: 96
  learning_rate: 0.005
  warmup_updates: 200
  decay_updates: 50000

hardware:
  precision: bfloat16

checkpoints:
  every_seconds: 300

match:
  games: 256
