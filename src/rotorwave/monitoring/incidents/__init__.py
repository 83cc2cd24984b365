"""Aircraft's visits: tracked at a sensor, merged across sensors, and kept in a store."""
