"""The link watch: readings and faults in; risks, holds and what to replace out."""
