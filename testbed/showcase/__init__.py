"""A registry that looks like a busy team's. `python -m testbed.showcase [PORT]` serves its dashboard.

Every figure in it is made up. The gateway is the real one, and the engine and the runs are stand-ins.
"""
