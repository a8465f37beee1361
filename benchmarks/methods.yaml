# For methods.py: changes to `cpu-resnet` for every run, then each method's changes that turn it off, and on.
base:
  [minutes=null, match.every=0, network.width=24, network.depth=3, network.planes=knowledge,
   selfplay.lead_in_value=true, selfplay.restart_share=0, selfplay.keep_sekis=false]

groups:
  tuning:
    8-simulations: [[search.simulations=4], [search.simulations=8]]
    2-candidates: [[search.candidates=4], [search.candidates=2]]
    rescaled-values: [[], [search.rescale_values=true, search.value_scale=0.1]]
    growing-window:
      - [replay.window_share=1, replay.moves_per_board=384]
      - [replay.window_share=0.25, replay.moves_per_board=1024]
    twice-the-reuse: [[learner.updates=32], [learner.updates=64]]
    averaged-weights: [[learner.averaged_updates=1], [learner.averaged_updates=64]]
    falling-rate: [[learner.decay_updates=null], [learner.decay_updates=2000, learner.final_rate_share=0.25]]
    twice-the-rate: [[learner.learning_rate=0.01], [learner.learning_rate=0.02]]
    varied-openings: [[selfplay.opening_moves=0], [selfplay.opening_moves=6]]
    mixed-value-target: [[replay.value_lambda=1], [replay.value_lambda=0.9]]
  parts:
    large-value-scale: [[search.value_scale=0.2], [search.value_scale=2]]
    lead-in-the-search: [[search.score_share=0], [search.score_share=0.25]]
    resnet: [[network.name=tinynet, network.depth=2], [network.name=resnet]]
    knowledge-planes: [[network.planes=rules], [network.planes=knowledge]]
    settled-endings: [[selfplay.settled_doubt=0], [selfplay.settled_doubt=0.15]]
    muon: [[learner.optimizer=adamw, learner.learning_rate=0.004], [learner.optimizer=muon]]
  targets:
    heavier-value-loss: [[learner.value_weight=1], [learner.value_weight=4]]
    no-lead-in-the-value: [[selfplay.lead_in_value=true], [selfplay.lead_in_value=false]]
