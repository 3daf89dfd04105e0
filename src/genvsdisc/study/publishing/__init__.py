"""Gathering a study's cells, and putting its files in place."""
