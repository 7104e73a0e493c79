"""Running under Slurm: the files that set it up, and the process that keeps both sides in step."""
