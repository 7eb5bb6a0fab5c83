"""Flight analysis: phases, sensor checks, measurements and rules, from one aircraft's frames."""
