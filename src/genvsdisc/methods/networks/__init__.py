"""Further methods for networks, and the covariances, precisions, rules and tuning that network methods share."""
