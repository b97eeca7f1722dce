"""`alfbench gate`: has any cell become worse than in a reference?"""
