"""Where, when and at what frequency a model finds its answers, as measured on held-out signals."""
