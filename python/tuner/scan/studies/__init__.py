"""Turns tuning sites into the fields of the templates in resources/init."""
