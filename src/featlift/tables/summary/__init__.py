"""What a whole table model does, column by column, worked out from the saved model alone."""
