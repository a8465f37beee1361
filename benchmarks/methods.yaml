# For methods.py: changes to `cpu` for every run, and for each method the changes that turn it off.
base: [rules.size=7, minutes=null, match.every=0, network.width=24, search.simulations=4, selfplay.boards=128,
       selfplay.moves=32, replay.moves_per_board=1024, learner.batch_size=128, learner.updates=32,
       learner.decay_updates=1800]

methods:
  dense-heads: [network.heads=pooled]
  ownership-weight: [learner.ownership_weight=1.5]
  unsearched-moves: [selfplay.searched_share=1]
  surprise: [replay.surprise_share=0]
  search-values: [replay.value_lambda=1, selfplay.restart_share=0.2]
  short-window: [replay.window_share=0.5]
  averaged-weights: [learner.averaged_updates=2]
  falling-rate: [learner.final_rate_share=1]
  weight-decay: [learner.weight_decay=0]
  value-scale: [search.value_scale=0.2]
  lead-in-the-search: [search.score_share=0]
  adjudication: [selfplay.settled_doubt=0.0001]
  random-openings: [selfplay.opening_moves=0]
  restarts: [selfplay.restart_share=0]
