"""What the names of Paddle do."""
