"""The kernel name table, and what each specialization reads and writes."""
