"""From samples to bursts: boxes over the noise, and the searches that reach below it."""
