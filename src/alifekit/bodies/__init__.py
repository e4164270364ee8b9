"""Ready-made parts for creatures: drives, senses, actions and life cycles."""
