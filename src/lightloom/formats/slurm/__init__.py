"""The exports of Slurm's `sacct` and `sacctmgr show event`, which only look like CSV."""
