"""The kernels on plain arrays: inputs, the Analyzer, and what it takes and gives."""
