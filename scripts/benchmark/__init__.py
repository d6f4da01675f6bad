"""The benchmark behind scripts/bench. New cases go in `cases`, new peers in `peers`."""
