"""The commands that inspect or tidy what has been computed."""
