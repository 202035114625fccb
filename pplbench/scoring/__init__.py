"""From a fit's stored trials to its result. Nothing is launched here."""
