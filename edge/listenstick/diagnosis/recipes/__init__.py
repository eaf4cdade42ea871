"""Recipes: each is one route from windows of samples to a verdict."""
