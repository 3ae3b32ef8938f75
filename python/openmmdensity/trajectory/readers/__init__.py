"""One module for each family of formats. They raise ValueError with the cause, and the caller adds the file's name."""
