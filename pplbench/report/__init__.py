"""What people read. Each table, sentence and chart is described once, in the terms of `parts`.

`tables`, `sentences` and `charts` hold the descriptions, and `sections` puts them in order.
`terminal`, `page` (Plotly), `image` (Matplotlib) and `markup` (Markdown, LaTeX) draw them.
"""
