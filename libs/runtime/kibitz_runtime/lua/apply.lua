apply_writes(1)
