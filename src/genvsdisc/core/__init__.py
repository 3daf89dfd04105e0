"""What every layer shares: samples, fits, rules, and fingerprints of code."""
