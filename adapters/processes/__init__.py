"""Child processes that cannot outlive their parent, and the ports and locks that they need."""
