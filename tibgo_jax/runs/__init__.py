"""What training leaves on disk: the run folder, checkpoints, metrics and model files."""
