# A narrow TibetanGoTinyNet that learns 9×9 in ten minutes on two cores.
minutes: 10

network:
  width: 24
  depth: 2
  capsules: {inputs: 2, hidden: 2, hidden_length: 8, outputs: 2}

search:
  simulations: 8
  candidates: 8
  value_scale: 0.2
  rescale_values: false

selfplay:
  boards: 128
  moves: 32

replay:
  moves_per_board: 384

learner:
  batch_size: 128
  updates: 64
  learning_rate: 0.004
  warmup_updates: 50
  decay_updates: 6000
  final_rate_share: 0.2
