"""What the commands write as CSV."""
