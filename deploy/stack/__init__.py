"""The local stack: one supervisor for each home, which runs parts for as long as a command holds a lease."""
