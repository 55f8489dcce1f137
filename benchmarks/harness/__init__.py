"""What every benchmark job is built from."""
