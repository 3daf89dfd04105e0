"""What each stage computes for one seed. A module here, with all it imports, is part of its cells' cache key."""
