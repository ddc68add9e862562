"""Rules about which kernel a name picks."""
