"""`emberline demo`: a tour in the terminal, or the console on sample brains."""
