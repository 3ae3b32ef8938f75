"""Structures and trajectories, from files to positions in nm. `formats` has the table of what reads each kind of file.

A library is imported only when a file needs it: importing MDAnalysis takes longer than most analyses.
"""
