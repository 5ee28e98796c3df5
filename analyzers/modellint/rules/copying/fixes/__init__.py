"""The rewrites that several rules of this family share."""
