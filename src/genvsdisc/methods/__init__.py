"""One module for each method, which is its only declaration, beside the modules that methods share.

Planning imports a method to read its declaration. So a method imports its solver, and thus Numba, only to fit.
"""
