"""What the end-to-end tests are written on. The fixtures are in conftest.py."""
