"""Analyses of whole trajectories: from files to a file, on this machine or on a Dask cluster."""
