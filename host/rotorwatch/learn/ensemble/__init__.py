"""Trains the ensemble on simulated and real flights, and adapts it to a user's own."""
