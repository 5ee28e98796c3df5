"""ML8: mistakes in the script that drives a deployment toolchain."""
