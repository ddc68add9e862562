"""What git, a build and files in other languages say about the sources."""
