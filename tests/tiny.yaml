# The smallest run that has every part. Plain kernels compile fastest.
iterations: 6
rules: {size: 5}
network:
  width: 4
  depth: 1
  capsules: {inputs: 2, hidden: 2, hidden_length: 2, outputs: 2, rounds: 2}
search: {simulations: 2}
selfplay: {boards: 8, moves: 8}
replay: {moves_per_board: 16, warmup_per_board: 2}
learner: {batch_size: 8, updates: 2}
hardware: {kernels: plain}
checkpoints: {every_seconds: 0}
match: {every: 0}
