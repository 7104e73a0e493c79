"""From a netlist to a placed and routed block. `signoff` judges the result."""
