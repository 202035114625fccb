"""Each function yields the charts of one section, for the page and for image files alike."""
