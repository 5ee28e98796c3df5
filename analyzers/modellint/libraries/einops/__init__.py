"""einops and einx."""
