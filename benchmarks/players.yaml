# For players.py. docs/classic.md has the commands that make the runs.
anchor: rollouts,sims=200

matches:  # first, second, games
  - ["rollouts,sims=200,policy=patterns", "rollouts,sims=200", 200]
  - ["minimax,sims=200", "rollouts,sims=200", 200]
  - ["patterns,sims=0", "random", 200]
  - ["runs/reinforce-early,sims=0", "runs/fit-network@4,sims=0", 200]
  # What each addition gains.
  - ["runs/reinforce-early,sims=0", "runs/fit-network@4,sims=0", 1000]
  - ["runs/reinforce,sims=0", "runs/fit-network,sims=0", 200]
  - ["runs/warm,sims=16", "runs/cold,sims=16", 128]
  - ["pretrained,sims=32,lambda=0.5,policy=patterns", "pretrained,sims=32", 64]
  - ["patterns,sims=32,ladders=true", "patterns,sims=32", 128]
  - ["patterns,sims=32,guide=pretrained", "patterns,sims=32", 64]
  - ["rollouts,sims=32,policy=rules", "rollouts,sims=32", 64]
  - ["rollouts,sims=16,amaf=16", "rollouts,sims=32", 64]
  # Ties between those.
  - ["rollouts,sims=32", "random", 64]
  - ["rollouts,sims=200", "rollouts,sims=32", 32]
  - ["minimax,sims=200", "rollouts,sims=32,policy=rules", 64]
  - ["patterns,sims=0", "minimax,sims=200", 64]
  - ["patterns,sims=32", "patterns,sims=0", 64]
  - ["runs/fit-network,sims=0", "patterns,sims=0", 200]
  - ["runs/cold,sims=16", "patterns,sims=0", 128]
  - ["pretrained,sims=0", "runs/fit-network,sims=0", 200]
  - ["pretrained,sims=32", "pretrained,sims=0", 64]
  - ["pretrained,sims=0", "gnugo,level=1", 32]
  - ["rollouts,sims=200,policy=patterns", "pretrained,sims=0", 32]
  - ["runs/fit-network,sims=0", "runs/fit-network@4,sims=0", 200]
