"""`pplbench race`. Start reading at `rounds.py`."""
