# `paper` cut down for two cores: a narrow network, a short Gumbel search, and about 2,000 games.
iterations: 50

network:
  heads: paper
  width: 24
  capsules: {inputs: 2, hidden: 2, hidden_length: 8, outputs: 2}

search:
  simulations: 8

replay:
  moves_per_board: 384

learner:
  updates: 40
  adam_epsilon: 1.5e-4
  gradient_clip: 0.25
  weight_decay: 0
  value_weight: 1.5

match:
  every: 0
