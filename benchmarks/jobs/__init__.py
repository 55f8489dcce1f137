"""One file for each family of models, each with a list called `JOBS`."""
