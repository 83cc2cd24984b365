"""The catalog, and the ways that folders, tables and public datasets become one."""
