"""The dielectric of a solute, the solver, and their maps. See docs/electrostatics.md."""
