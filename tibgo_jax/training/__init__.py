"""Self-play, replay and the learner: pure functions that stay on the device."""
