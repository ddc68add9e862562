"""Is every element written, and none beyond?"""
