"""From a user's table and formula to checked numeric rows."""
