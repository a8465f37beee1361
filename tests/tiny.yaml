# The run that compiles fastest: a TibetanGoTinyNet takes twice as long, so only tests of the network ask for one.
iterations: 6
rules: {size: 5}
network:
  name: resnet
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
