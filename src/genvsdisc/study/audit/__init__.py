"""The commands that inspect, tidy or archive what has been computed."""
