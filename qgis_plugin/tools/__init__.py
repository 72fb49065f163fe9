"""The Processing algorithms. catalogue.py lists them."""
