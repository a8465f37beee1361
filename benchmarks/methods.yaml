# The base, and the arms that methods.py sets beside it: each a name and its changes to the base.
base:
  - "network={name: resnet, planes: knowledge, width: 24, depth: 3}"
  - "search={simulations: 8, candidates: 8, value_scale: 2, rescale_values: false, score_share: 0.25}"
  - "selfplay={boards: 128, moves: 32, settled_doubt: 0.15}"
  - "replay={moves_per_board: 384, value_lambda: 0.9, window_share: 0.5}"
  - "learner={optimizer: muon, updates: 48, learning_rate: 0.01, warmup_updates: 50, averaged_updates: 64}"

arms:
  base: []  # from another seed: how far chance alone moves a score
  rules-planes: [network.planes=rules]
  no-score: [search.score_share=0]
  result-only: [replay.value_lambda=1]
  reply: [network.predicts_reply=true]
  playout-cap: [selfplay.full_search_every=3]
  4-simulations: [search.simulations=4, search.candidates=4, learner.updates=32]
  16-simulations: [search.simulations=16]
  low-value-scale: [search.value_scale=0.2]
  rescaled-values: [search.rescale_values=true, search.value_scale=0.1]
  whole-window: [replay.window_share=1]
  more-reuse: [learner.updates=96]
  no-average: [learner.averaged_updates=1]
  adamw: [learner.optimizer=adamw, learner.learning_rate=0.004]
  play-out: [selfplay.settled_doubt=0]
  openings: [selfplay.opening_moves=6]
  symmetry: [search.random_symmetry=true]
  falling-rate: [learner.learning_rate=0.02, learner.decay_updates=1600]
  tinynet: ["network={name: tinynet, depth: 2, capsules: {inputs: 2, hidden: 2, hidden_length: 8, outputs: 2}}"]
