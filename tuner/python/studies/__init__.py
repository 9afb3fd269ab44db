"""Turns tuning sites into the fields of the templates in configs/init."""
