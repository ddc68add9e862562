"""Reads stores as coordinates. It gives no verdict."""
