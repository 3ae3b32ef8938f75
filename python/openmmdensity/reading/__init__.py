"""Structures and trajectories, from files to positions in nm."""
