"""The console's pages and their actions. None of them waits for a door, the broker or a model."""
