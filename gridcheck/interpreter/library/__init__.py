"""Models of the functions of Metal's library."""
