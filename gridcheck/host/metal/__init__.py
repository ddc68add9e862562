"""Models of Metal's host API."""
