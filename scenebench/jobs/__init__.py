"""The one runner: stages over scenes, with resuming, on this machine, Ray or Slurm."""
