"""Self-contained HTML reports, and results as a notebook shows them.

The pages' charts are HTML and SVG, so that the browser sets the names, in any script and at any
width. Only `figures`, which serves ``plot()``, uses matplotlib.
"""
