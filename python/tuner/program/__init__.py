"""What runs inside a user's program: recording its Triton launches, and applying a table.

Its modules import each other by relative names, and PyTorch only once the program has.
"""
