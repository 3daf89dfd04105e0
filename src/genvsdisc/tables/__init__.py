"""Users' tables: reading, splitting and preparing them."""
