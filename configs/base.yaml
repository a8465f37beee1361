# The recipe: the methods of docs/methods.md, at sizes that a run chooses for its machine and its time
# (docs/sizing.md). It runs on any hardware, and the other configs extend it.
minutes: 60

network:
  planes: komi
  heads: dense
  width: auto
  depth: 2
  capsules: {inputs: 2, hidden: 2, hidden_length: 8, outputs: 2}

search:
  simulations: auto
  candidates: auto
  value_scale: 2
  rescale_values: false
  score_share: 0.25

selfplay:
  boards: auto
  moves: auto
  doubling_iterations: auto
  komi_spread: auto
  restart_share: auto
  searched_share: 0.5
  keep_sekis: true
  opening_moves: 6
  settled_doubt: 0.15

replay:
  moves_per_board: auto
  window_share: 0.15  # a young policy improves only as fast as its window turns over
  surprise_share: 0.5
  value_lambda: 0.9

learner:
  optimizer: muon
  batch_size: auto
  updates: auto
  learning_rate: auto
  warmup_updates: 50
  decay_updates: auto
  final_rate_share: 0.1
  averaged_updates: 64
  weight_decay: 0.03
  value_weight: 6
  ownership_weight: 15  # the owners teach the most for each game, and the value is counted from them

hardware:
  precision: auto

match:
  games: auto
