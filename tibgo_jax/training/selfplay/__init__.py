"""Self-play: the actor, the replay buffer, and one compiled iteration of both with the learner."""
