"""The way to the leaderboard: the selectors' contract, submitting, and verifying."""
