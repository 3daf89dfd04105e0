"""Which approach suits a table, and how sure that is."""
