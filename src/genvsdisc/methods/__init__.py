"""One module per method: a sample and a penalty in, a fit out."""
