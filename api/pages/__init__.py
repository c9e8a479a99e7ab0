"""The web pages, for the stack's owner, and the report that is made from the same templates."""
