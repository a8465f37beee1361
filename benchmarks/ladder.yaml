# For ladder.py. `runs/cpu` is the run of `python train.py`.
anchor: gnugo,level=1

matches:  # first, second, games
  - ["pretrained,sims=16", "pretrained,sims=0", 64]
  - ["pretrained,sims=0", "gnugo,level=1", 64]
  - ["pretrained,sims=0", "runs/cpu,sims=16", 64]
  - ["runs/cpu,sims=16", "runs/cpu,sims=0", 64]
  - ["runs/cpu,sims=0", "gnugo,level=1", 64]
  - ["runs/cpu,sims=0", "patterns,sims=0", 256]
  - ["patterns,sims=32", "patterns,sims=0", 64]
  - ["patterns,sims=0", "minimax", 64]
  - ["minimax", "rollouts,sims=32,policy=rules", 64]
  - ["rollouts,sims=32,policy=rules", "rollouts,sims=32", 64]
  - ["rollouts,sims=32", "random", 64]
