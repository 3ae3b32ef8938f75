"""What runs an analysis: its sources of frames, the frame loop and its store, workers, and the base of reporters."""
