"""`kibitz doctor`: one module for each part that can be wrong."""
