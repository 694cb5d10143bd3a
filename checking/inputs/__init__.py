"""Inputs that are made up: ordinary ones, and valid ones that look for trouble."""
