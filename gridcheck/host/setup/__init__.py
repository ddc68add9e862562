"""The functions that store pipelines, buffers and sizes in fields and globals, for another to launch with.

They are run first, with each record that holds those taken as the program's only one.
"""
