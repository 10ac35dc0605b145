"""Users who each hold one growing conversation: locust -f load_tests/conversations.py -H URL"""

from load_tests.conductor import Load, install

__all__ = ["Load"]
install("conversations")
