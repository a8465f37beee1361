# A narrow TibetanGoTinyNet that learns 9×9 in ten minutes on two cores. docs/methods.md has the evidence.
minutes: 10

network:
  planes: knowledge
  width: 24
  depth: 2
  capsules: {inputs: 2, hidden: 2, hidden_length: 8, outputs: 2}

search:
  simulations: 4
  candidates: 4
  value_scale: 2
  rescale_values: false
  score_share: 0.25

selfplay:
  boards: 128
  moves: 32
  opening_moves: 6
  settled_doubt: 0.15

replay:
  moves_per_board: 384
  window_share: 0.5
  value_lambda: 0.9

learner:
  optimizer: muon
  batch_size: 128
  updates: 32
  learning_rate: 0.01
  warmup_updates: 50
  decay_updates: 8000
  final_rate_share: 0.25
  averaged_updates: 64

match:
  every: 25
