"""ML5: what a tracer captures wrongly, without a word."""
