"""What a fit established, as objects and tables for people."""
