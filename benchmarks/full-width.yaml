# For gpu_compile.py: the recipe with the paper's TibetanGoTinyNet, at 2,048 boards and examples.
extends: gpu
network: {width: 72, depth: 3, capsules: {inputs: 8, hidden: 8, hidden_length: 16, outputs: 3}}
search: {simulations: 16, candidates: 8, moves_per_node: 16}
selfplay: {boards: 2048, moves: 32, doubling_iterations: 0}
replay: {moves_per_board: 512}
learner: {batch_size: 2048, updates: 96, learning_rate: 0.005, decay_updates: 50000}
match: {games: 256}
