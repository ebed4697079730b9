"""`auto`, and the members that it averages."""
