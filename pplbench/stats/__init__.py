"""The mathematics: arrays and records in, records out. No file, process or plugin."""
