"""Published protocols, as data over the evaluation and the audit."""
