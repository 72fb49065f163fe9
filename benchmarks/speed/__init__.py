"""The speed benchmark. See __main__.py."""
