"""What it takes to run Matinee in production, and `make cluster`."""
