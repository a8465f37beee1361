# For `tibgo fit patterns`.
iterations: 12

learner:
  batch_size: 256
  updates: 500
  learning_rate: 0.02
  decay_updates: 6000
  final_rate_share: 0.02
  weight_decay: 0.01
