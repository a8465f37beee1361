# For gpu_compile.py: the default recipe at width 64, with 4,096 boards and 1,024 examples on each of eight devices.
extends: gpu
network: {width: 64}
search: {simulations: 16, candidates: 8}
selfplay: {boards: 32768, moves: 32, doubling_iterations: 0, komi_spread: 4, restart_share: 0.2}
replay: {moves_per_board: 384}
learner: {batch_size: 8192, updates: 512, learning_rate: 0.006, decay_updates: 50000}
hardware: {devices: 8}
match: {games: 512}
