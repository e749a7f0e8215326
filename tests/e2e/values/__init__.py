"""What the tests of values share."""
