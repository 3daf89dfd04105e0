"""A method that is a program of its own: its files, its calls, and the fit stage round them."""
