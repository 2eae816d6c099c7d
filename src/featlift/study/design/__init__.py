"""What was recorded, and what is compared with what: trials, subjects, blocks and their order."""
